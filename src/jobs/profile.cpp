#include "ortdiag/jobs/profile.hpp"

#include <fmt/format.h>

#include "advise.hpp"
#include "open_sessions.hpp"
#include "ortdiag/changes/instructions.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/inputs/decoder.hpp"
#include "ortdiag/inputs/known_sizes.hpp"
#include "services.hpp"
#include "unloadable.hpp"

namespace ortdiag::jobs {
namespace {

report::Times latency_of(const engines::Observation& seen) {
  report::Times latency;
  if (seen.timing) latency.measured = seen.timing->latency.median;
  if (seen.estimated) latency.estimated = seen.estimated->total;
  return latency;
}

// The report is about a sweep's last size, but a size that cannot run must not pass for a fast one.
void add_failures(const engines::Observation& seen, const std::string& size,
                  const ProfileOptions& options, std::vector<findings::Finding>& failures) {
  for (findings::Finding& finding : report_on(seen, options.model_path).findings) {
    if (!findings::stops_a_run(finding)) continue;
    finding.message = fmt::format("At {}: {}", size, finding.message);
    failures.push_back(std::move(finding));
  }
}

// `seen` is left with the observation that the report is about.
report::Report observe_and_report(engines::Session& session, const graph::Graph& graph,
                                  const ProfileOptions& options, engines::Observation& seen) {
  inputs::InputRequest request = options.inputs;
  if (options.swept_lengths.empty()) {
    seen = session.observe(inputs::at_usual_step(graph, request), options.self_check);
    return report_on(seen, options.model_path);
  }
  report::Sweep sweep{options.swept_dim, {}};
  std::vector<findings::Finding> failures;
  for (const int64_t& length : options.swept_lengths) {
    const bool is_last = &length == &options.swept_lengths.back();
    request.dims[options.swept_dim] = length;
    try {
      seen = session.observe(inputs::at_usual_step(graph, request),
                             is_last ? options.self_check : engines::CheckOutputs::Never);
    } catch (const InputError& error) {
      throw InputError(fmt::format("at {}={}, {}", options.swept_dim, length, error.what()));
    }
    sweep.points.push_back({length, latency_of(seen)});
    if (!is_last)
      add_failures(seen, fmt::format("{}={}", options.swept_dim, length), options, failures);
  }
  report::Report report = report_on(seen, options.model_path);
  report.sweep = std::move(sweep);
  report.findings.insert(report.findings.begin(), failures.begin(), failures.end());
  return report;
}

void add_generation(engines::Session& session, const inputs::DecoderSteps& steps,
                    const engines::Observation& usual, report::Report& report) try {
  const graph::Graph& graph = usual.model->original.value().graph();
  const auto time_step = [&](const inputs::DecoderStep& step) -> report::GenerationStep {
    const bool is_usual = inputs::size_inputs(graph, step.request).shapes == shapes_of(usual);
    return {
        step.new_tokens, step.past_tokens,
        latency_of(is_usual ? usual : session.observe(step.request, engines::CheckOutputs::Never))};
  };
  report.generation = {.decode = time_step(steps.decode), .cache_bytes = steps.cache_bytes};
  if (steps.prefill) report.generation->prefill = time_step(*steps.prefill);
} catch (const InputError& refusal) {
  report.notes.emplace_back(
      fmt::format("Not every step of generation was timed, since {}.", refusal.what()));
}

// For the last size of a sweep, which is the one that the report is about.
std::optional<inputs::DecoderSteps> find_steps(const graph::Model& model,
                                               const ProfileOptions& options) {
  return inputs::find_decoder_steps(model.graph(), at_last_size(options).inputs);
}

ProfileOptions as_reported(const graph::Model& model, const ProfileOptions& options) {
  ProfileOptions reported = at_last_size(options);
  reported.inputs = inputs::at_usual_step(model.graph(), reported.inputs);
  return reported;
}

}  // namespace

std::string version() { return ORTDIAG_VERSION; }

Notes add_known_sizes(const graph::Model& model, ProfileOptions& options) {
  Notes notes;
  const inputs::KnownSizes known = inputs::read_known_sizes(model, options.model_path, notes);
  if (known.sources.empty()) return notes;
  const InputShapes without = inputs::size_inputs(model.graph(), options.inputs).shapes;
  options.inputs.known = known;
  if (inputs::size_inputs(model.graph(), options.inputs).shapes != without)
    notes.emplace_back(fmt::format("Some defaults come from {}.", listed(known.sources)));
  return notes;
}

report::Report report_on(const engines::Observation& seen, const std::string& model_path) {
  const findings::Evidence evidence(seen);
  const Workload workload{evidence.placement.release,
                          seen.card.value_or(timeline::find_gpu(timeline::kDefaultGpu)),
                          shapes_of(seen), !seen.defaulted_dims.empty()};
  report::Report report = report::build(
      evidence,
      findings::find_all(evidence, make_services(workload), changes::model_word(model_path)));
  report.tool_version = version();
  return report;
}

report::Report report_on(engines::Session& session, const graph::Model& model,
                         const ProfileOptions& options) {
  engines::Observation seen;
  return observe_and_report(session, model.graph(), options, seen);
}

report::Report profile(const graph::Model& model, const ProfileOptions& options,
                       const Progress& progress) try {
  const Opened opened = open_sessions({{&model, options, progress}});
  engines::Session& session = *opened.sessions[0];
  engines::Observation seen;
  report::Report report = observe_and_report(session, model.graph(), options, seen);
  if (options.advises && seen.model->has_edges) {
    if (const auto steps = find_steps(model, options))
      add_generation(session, *steps, seen, report);
    // Only now, so that the trials do not disturb a measurement.
    Adviser(model, as_observed(as_reported(model, options), seen), progress).advise(seen, report);
  }
  std::ranges::copy(opened.notes, std::back_inserter(report.notes));
  if (opened.offer && report.timing) report.notes.push_back(*opened.offer);
  return report;
} catch (const placement::NoProviderError& error) {
  throw with_remedy(error, model, options);
}

report::Report diagnose(const graph::Model& model, const ProfileOptions& options,
                        const Progress& progress) try {
  // So that a mistake in the flags is reported before any long work.
  timeline::find_gpu(options.estimated_gpu);
  inputs::size_inputs(model.graph(), at_last_size(options).inputs);

  std::optional<Adviser> adviser;
  if (options.advises) adviser.emplace(model, as_reported(model, options), progress);
  const auto session = engines::estimate_engine()->open(model, options, progress);
  engines::Observation seen;
  report::Report report = observe_and_report(*session, model.graph(), options, seen);
  if (!adviser) return report;
  if (const auto steps = find_steps(model, options)) add_generation(*session, *steps, seen, report);
  adviser->advise(seen, report);
  return report;
} catch (const placement::NoProviderError& error) {
  throw with_remedy(error, model, options);
}

}  // namespace ortdiag::jobs
