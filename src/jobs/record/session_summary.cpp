#include "session_summary.hpp"

namespace ortdiag::jobs {
namespace {

using observation::Durations;
using observation::RunGroup;

// The quantiles are those of `typical`, which leaves out the runs that tracing slowed.
report::CallTimes call_times(const Durations& all, const Durations& typical) {
  if (all.count == 0) return {};
  const Durations& sample = typical.count > 0 ? typical : all;
  return {all.count, all.total, sample.median(), sample.quantile(0.1), sample.quantile(0.9)};
}

report::RunsOfShape summarize_group(const RunGroup& group) {
  report::RunsOfShape runs{.outputs_on_gpu = group.has_outputs_on_gpu,
                           .first_runs = call_times(group.first, {}),
                           .steady_runs = call_times(group.steady(), group.unprofiled),
                           .changes_of_shape = group.changed.count,
                           .failed_runs = group.failed.count};
  if (!group.inputs) return runs;
  runs.method = group.method;
  runs.inputs.emplace();
  for (const auto& [name, shape, device] : *group.inputs)
    runs.inputs->push_back({name, shape, device});
  return runs;
}

}  // namespace

report::SessionSummary summarize_session(const observation::SessionSetup& setup) {
  report::SessionSummary session{
      .name = setup.name,
      .onnxruntime = setup.ort_version,
      .python = setup.python,
      .providers_asked = setup.asked_providers,
      .providers = setup.providers,
      .cuda_options_asked = setup.asked_cuda_options,
      .provider_options = setup.provider_options,
      .session_options = setup.session_options,
      .run_options = setup.run_options,
      .environment = setup.environment,
      .creation = call_times(setup.creation, {}),
      .first_runs = call_times(setup.sum(&RunGroup::first), {}),
      .steady_runs = call_times(setup.steady(), setup.sum(&RunGroup::unprofiled))};
  if (setup.model && !setup.model->path.empty()) session.model_path = setup.model->path;
  if (!setup.gpu.empty()) session.gpu = setup.gpu;
  for (const RunGroup& group : setup.groups) session.runs.push_back(summarize_group(group));
  return session;
}

report::ProgramCall summarize_call(const observation::RecordedCall& call,
                                   const observation::Recording& recording) {
  report::ProgramCall summary{call.process, call.thread, call.kind, {}, call.begin, call.duration};
  if (call.setup) summary.session = recording.setups[*call.setup].name;
  return summary;
}

}  // namespace ortdiag::jobs
