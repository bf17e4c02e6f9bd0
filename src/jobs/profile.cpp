#include "ortdiag/jobs/profile.hpp"

#include <fmt/format.h>

#include "open_sessions.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/inputs/input_sizes.hpp"
#include "services.hpp"
#include "unloadable.hpp"

namespace ortdiag::jobs {

std::string version() { return ORTDIAG_VERSION; }

report::Report report_on(const engines::Observation& seen) {
  const findings::Evidence evidence(seen);
  Workload workload{evidence.placement.release,
                    seen.card.value_or(timeline::find_gpu(ProfileOptions().estimated_gpu))};
  workload.has_default_sizes = !seen.defaulted_dims.empty();
  for (const observation::Input& input : seen.inputs) {
    if (input.is_shape_known) workload.input_shapes[input.name] = input.shape;
  }
  report::Report report =
      report::build(evidence, findings::find_all(evidence, make_services(workload)));
  report.tool_version = version();
  return report;
}

// The report is about a sweep's last size, but a size that cannot run must not pass for a fast one.
void add_failures(const engines::Observation& seen, const std::string& size,
                  std::vector<findings::Finding>& failures) {
  for (findings::Finding& finding : report_on(seen).findings) {
    if (!findings::stops_a_run(finding)) continue;
    finding.message = fmt::format("At {}: {}", size, finding.message);
    failures.push_back(std::move(finding));
  }
}

report::Report report_on(engines::Session& session, const ProfileOptions& options) {
  inputs::InputRequest request = options.inputs;
  if (options.swept_lengths.empty()) return report_on(session.observe(request, options.self_check));
  engines::Observation seen;
  report::Sweep sweep{options.swept_dim, {}};
  std::vector<findings::Finding> failures;
  for (const int64_t& length : options.swept_lengths) {
    const bool is_last = &length == &options.swept_lengths.back();
    request.dims[options.swept_dim] = length;
    try {
      seen = session.observe(request, is_last ? options.self_check : engines::CheckOutputs::Never);
    } catch (const InputError& error) {
      throw InputError(fmt::format("at {}={}, {}", options.swept_dim, length, error.what()));
    }
    report::Times latency;
    if (seen.timing) latency.measured = seen.timing->latency.median;
    if (seen.estimated) latency.estimated = seen.estimated->total;
    sweep.points.push_back({length, latency});
    if (!is_last) add_failures(seen, fmt::format("{}={}", options.swept_dim, length), failures);
  }
  report::Report report = report_on(seen);
  report.sweep = std::move(sweep);
  report.findings.insert(report.findings.begin(), failures.begin(), failures.end());
  return report;
}

report::Report profile(const graph::Model& model, const ProfileOptions& options,
                       const Progress& progress) try {
  const Opened opened = open_sessions({{&model, options, progress}});
  report::Report report = report_on(*opened.sessions[0], options);
  std::ranges::copy(opened.notes, std::back_inserter(report.notes));
  if (opened.offer && report.timing) report.notes.push_back(*opened.offer);
  return report;
} catch (const placement::NoProviderError& error) {
  throw with_remedy(error, model, options.release);
}

report::Report diagnose(const graph::Model& model, const ProfileOptions& options,
                        const Progress& progress) try {
  // So that a mistake in the flags is reported before any long work.
  timeline::find_gpu(options.estimated_gpu);
  inputs::InputRequest request = options.inputs;
  if (!options.swept_lengths.empty())
    request.dims[options.swept_dim] = options.swept_lengths.back();
  inputs::size_inputs(model.graph(), request);

  return report_on(*engines::estimate_engine()->open(model, options, progress), options);
} catch (const placement::NoProviderError& error) {
  throw with_remedy(error, model, options.release);
}

}  // namespace ortdiag::jobs
