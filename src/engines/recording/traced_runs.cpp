// A recorded session's traced runs take the same road as those of the user's ONNX Runtime in
// ortdiag's own runner.
#include <fmt/format.h>

#include "../onnxruntime/interpret.hpp"
#include "../onnxruntime/own_runtime.hpp"
#include "../onnxruntime/placed_as_run.hpp"
#include "../prediction.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"
#include "ortdiag/engines/recording.hpp"
#include "ortdiag/placement/placed_shapes.hpp"
#include "ortdiag/system/library_folders.hpp"
#include "reopen.hpp"

namespace ortdiag::engines {
namespace {

std::string why_untraced(const observation::SessionSetup& setup) {
  if (!setup.trace.why_not.empty()) return setup.trace.why_not;
  if (!setup.asked_providers) return "the session was made before the recording began";
  const auto profiling = setup.session_options.find("enable_profiling");
  if (profiling != setup.session_options.end() && profiling->second == "True")
    return "the program profiles the session itself; `ortdiag import` reads that profile";
  if (uses_cuda_graph(setup.asked_cuda_options)) return "a CUDA graph's replay shows no nodes";
  if (setup.trace.profile_prefix.empty()) return "only a model's first session is traced";
  return "tracing starts with the fourth run of a model's first session";
}

// Leaves the warm-up runs in the profile, and after them the traced ones of that group.
ProfiledRuns read_traced_runs(const observation::SessionTrace& trace, size_t group,
                              const graph::Graph& predicted) {
  const std::string pattern = trace.profile_prefix.filename().string() + "_*.json";
  const auto files = system::paths_matching(trace.profile_prefix.parent_path(), pattern);
  if (files.empty() || std::filesystem::is_empty(files.front()))
    throw InputError("the program ended before ONNX Runtime wrote its profile");
  ProfiledRuns profiled{.profile = read_profile(files.front(), nodes_in(predicted)),
                        .traced = {.origin = trace.origin}};
  Profile& profile = profiled.profile;
  const std::vector<ProfiledRun> all_runs = profile.runs;
  profile.runs.resize(ProfiledRuns::kFirstSteady);

  runner::TraceResult& traced = profiled.traced;
  for (const observation::TracedRun& run : trace.runs) {
    // CUPTI's records are tied to the nodes of one thread.
    if (run.group != group || (traced.thread != 0 && run.thread != traced.thread)) continue;
    const auto is_that_run = [&](const ProfiledRun& candidate) {
      const int64_t middle =
          trace.origin + std::llround((candidate.begin + candidate.duration / 2) * 1e3);
      const auto thread = static_cast<uint32_t>(profile.events.thread_ids[candidate.thread]);
      return thread == run.thread && run.begin <= middle && middle <= run.end;
    };
    const auto found = std::ranges::find_if(all_runs, is_that_run);
    if (found == all_runs.end()) continue;
    profile.runs.push_back(*found);
    traced.thread = run.thread;
    const trace::Records gpu = nlohmann::json::from_msgpack(MappedFile(run.records).bytes());
    traced.gpu.records.insert(traced.gpu.records.end(), gpu.records.begin(), gpu.records.end());
    traced.gpu.dropped += gpu.dropped;
  }
  if (traced.thread == 0) throw InputError("ONNX Runtime's profile lacks the traced runs");
  return profiled;
}

// Another release's optimizers may leave other nodes than were predicted. The recorder does not
// save the optimized graph, since that would slow the program, so it is made again here.
ProfiledModel place_traced_nodes(const observation::SessionSetup& setup, const Profile& profile,
                                 const PlacedModel& predicted, const SessionConfig& config) {
  ProfiledModel as_profiled = place_as_profiled(profile, &predicted);
  // The prediction is only a source of reasons here, so its misses do not matter.
  as_profiled.placed.differences.reset();
  if (as_profiled.placed.has_edges) return as_profiled;

  const graph::Model& original = predicted.original.value();
  const TemporaryFolder folder;
  const std::filesystem::path saved = folder.path() / "optimized.onnx";
  std::optional<ProfiledModel> as_run;
  with_session_reopened(setup, original, config, saved, [&](RunnerProcess& /*process*/) {
    as_run =
        place_as_run(profile, graph::Model::load_optimized(saved, original), original, &predicted);
  });
  if (!as_run) return as_profiled;
  PlacedModel& placed = as_run->placed;
  placed.original = original;
  placed.placement.release = predicted.placement.release;
  placed.ort_release = predicted.ort_release;
  placed.ort_library = setup.ort_version;
  placed.level = predicted.level;
  return std::move(*as_run);
}

Observation interpret_traced_runs(const observation::SessionSetup& setup, size_t group,
                                  const Observation& estimated, const SessionConfig& config) {
  const PlacedModel& predicted = *estimated.model;
  const ProfiledRuns profiled = read_traced_runs(setup.trace, group, predicted.placement.graph());
  ProfiledModel as_run = place_traced_nodes(setup, profiled.profile, predicted, config);

  inputs::InputSizes sizes;
  for (const observation::Input& input : estimated.inputs) {
    if (input.is_shape_known) sizes.shapes[input.name] = input.shape;
  }
  const placement::Placement& placement = as_run.placed.placement;
  const graph::Graph& original = predicted.original.value().graph();
  const auto prediction =
      predict(placement, placement::infer_placed_shapes(placement.graph(), original, sizes));

  Observation seen = interpret_runs(profiled, std::move(as_run), recorded_timing(setup, group),
                                    prediction, estimated.card.value());
  seen.inputs = estimated.inputs;
  return seen;
}

}  // namespace

observation::Timing recorded_timing(const observation::SessionSetup& setup, size_t group) {
  const observation::RunGroup& runs = setup.groups.at(group);
  const observation::Latency latency =
      runs.typical().to_latency(setup.sum(&observation::RunGroup::first).first);
  const bool is_on_cuda = setup.is_on_cuda();
  observation::Timing timing{
      .source = {"recording", is_on_cuda ? timeline::TimeBasis::Gpu : timeline::TimeBasis::Cpu,
                 fmt::format("in the program, with ONNX Runtime {}{}", setup.ort_version,
                             is_on_cuda ? "" : " on the CPU")},
      .io_on_host = !runs.keeps_data_on_gpu(),
      .latency = latency,
      .split = {.total = latency.median, .unattributed = latency.median}};
  if (!is_on_cuda) return timing;
  timing.gpu = setup.gpu.empty() ? "a GPU" : setup.gpu;
  timing.libraries =
      fmt::format("CUDA {}.{}", setup.cuda_version / 1000, setup.cuda_version % 1000 / 10);
  timing.provider_options = setup.asked_cuda_options;
  timing.uses_cuda_graph = uses_cuda_graph(setup.asked_cuda_options);
  return timing;
}

std::optional<Observation> observe_traced_runs(const observation::SessionSetup& setup, size_t group,
                                               const Observation& estimated,
                                               const SessionConfig& config, Notes& notes) {
  std::string why_not = why_untraced(setup);
  try {
    if (!setup.trace.runs.empty()) return interpret_traced_runs(setup, group, estimated, config);
  } catch (const InputError& error) {
    why_not = error.what();
  }
  notes.push_back(Note::warning(
      fmt::format("the latency is measured, but the nodes' times are estimates: {}.", why_not)));
  return std::nullopt;
}

}  // namespace ortdiag::engines
