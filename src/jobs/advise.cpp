#include "advise.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/inputs/input_sizes.hpp"

namespace ortdiag::jobs {
namespace {

// What the user does already is no change, and is part of every time.
changes::Costs as_run_now(changes::Costs costs, const ProfileOptions& options) {
  const auto graph_option = options.runtime.provider_options.find(changes::kCudaGraphOption);
  const double bound = costs.bound.value_or(costs.plain);
  if (graph_option != options.runtime.provider_options.end() && graph_option->second != "0")
    return {costs.bound_and_replayed.value_or(bound)};
  if (options.io == runtime::Io::Device)
    return {.plain = bound, .replayed = costs.bound_and_replayed};
  return costs;
}

bool has_all_sizes(const engines::Observation& estimated) {
  return std::ranges::all_of(estimated.sized_run.sizes, &timeline::StepSize::is_known);
}

// The trials are static estimates, and the report's time may be a measured one, or know more sizes.
void scale_to_report(report::RankedChange& change, double estimated_before, bool is_whole,
                     const report::Report& report) {
  change.before = report::ranked_latency(report);
  const double saved = estimated_before - change.after;
  change.after = is_whole || change.before < estimated_before
                     ? change.after * change.before / estimated_before
                     : change.before - saved;
  if (!report.estimate) change.basis = "measured; the gains are " + change.basis;
  if (!is_whole) change.basis += ", where sizes are known without a run";
}

}  // namespace

ProfileOptions at_last_size(ProfileOptions options) {
  if (!options.swept_lengths.empty())
    options.inputs.dims[options.swept_dim] = options.swept_lengths.back();
  return options;
}

ProfileOptions as_observed(const ProfileOptions& options, const engines::Observation& seen) {
  ProfileOptions observed = at_last_size(options);
  observed.release = seen.model->placement.release->name();
  const std::string gpu = seen.timing ? seen.timing->gpu.value_or("") : "";
  if (timeline::gpu_named(gpu)) observed.estimated_gpu = gpu;
  for (const auto& [label, size] : seen.defaulted_dims)
    observed.inputs.known.by_label[label] = size;
  return observed;
}

Adviser::Adviser(const graph::Model& model, ProfileOptions options, Progress progress)
    : model_(model),
      options_(std::move(options)),
      progress_(std::move(progress)),
      trials_(model_, options_) {}

engines::Observation Adviser::observe_estimate(const engines::Observation& seen,
                                               const inputs::InputRequest& request) const {
  engines::SessionConfig config = options_;
  config.io = runtime::Io::Host;
  return engines::open_estimate(seen.model, config, progress_)
      ->observe(request, engines::CheckOutputs::Never);
}

// Another release can only mend a fallback or a slow kernel.
std::optional<changes::Variant> Adviser::try_newest_release(
    const engines::Observation& unchanged) const try {
  const placement::Placement& placed = unchanged.model->placement;
  ProfileOptions newest = options_;
  newest.release = placement::Release::names().back();
  const auto falls_back = [](const placement::PlacedNode& node) {
    return !node.on_cuda() && !node.is_shape_arithmetic();
  };
  const auto may_be_mended = [&](const placement::KernelUse& use) {
    return use.slow != placement::SlowKernel::None && placed.release->first_to_mend(use.path);
  };
  const bool could_gain = std::ranges::any_of(placed.nodes, falls_back) ||
                          std::ranges::any_of(unchanged.prediction->kernels, may_be_mended);
  if (!could_gain || newest.release == placed.release->name() ||
      placed.nodes.size() > kMostNodesToTry)
    return std::nullopt;
  return changes::Variant{{.release = newest.release}, place_and_estimate(model_, newest)};
} catch (const InputError&) {
  return std::nullopt;  // A later release may have dropped an operator.
}

Adviser::Estimates Adviser::estimate(const engines::Observation& seen) {
  const bool is_same = !seen.timing && options_.io == runtime::Io::Host;
  Estimates estimates{is_same ? seen : observe_estimate(seen, options_.inputs)};
  std::vector<changes::Variant>& variants = estimates.variants;
  variants.push_back({{}, changes::estimate_costs(findings::Evidence(estimates.unchanged))});
  progress_("trying changes");
  if (auto newest = try_newest_release(estimates.unchanged)) variants.push_back(std::move(*newest));
  std::ranges::move(trials_.collect(), std::back_inserter(variants));
  // A variant whose sizes are lost would only seem fast.
  if (variants[0].costs.is_whole)
    std::erase_if(variants,
                  [](const changes::Variant& variant) { return !variant.costs.is_whole; });
  for (changes::Variant& variant : variants) variant.costs = as_run_now(variant.costs, options_);
  return estimates;
}

std::optional<report::Batching> Adviser::try_larger_batch(
    const engines::Observation& unchanged) const {
  constexpr int64_t kGrowth = 8;
  inputs::InputRequest request = options_.inputs;
  const std::vector<std::string> labels = inputs::batch_labels(model_.graph());
  if (labels.empty() || request.has_files() || !request.shapes.empty() ||
      !has_all_sizes(unchanged) || !options_.swept_lengths.empty() ||
      model_.graph().nodes().size() > kMostNodesToTry)
    return std::nullopt;
  int64_t batch = 1;
  for (const std::string& label : {std::string("batch"), labels.front()}) {
    if (request.dims.contains(label)) batch = request.dims.at(label);
  }
  if (batch < 1 || batch > INT32_MAX) return std::nullopt;
  for (const std::string& label : labels) request.dims[label] = kGrowth * batch;

  const engines::Observation larger = observe_estimate(unchanged, request);
  const report::Batching batching{
      batch, unchanged.estimated.value().total / static_cast<double>(batch), kGrowth * batch,
      larger.estimated.value().total / static_cast<double>(kGrowth * batch)};
  const bool fits = larger.memory.value().peak_bytes < larger.memory.value().gpu_bytes;
  const bool gains = batching.per_sample_then < (1 - changes::kLeastGain) * batching.per_sample;
  return fits && gains && has_all_sizes(larger) ? std::optional(batching) : std::nullopt;
}

changes::Setting Adviser::setting(const engines::Observation& seen) const {
  const bool is_default_card = options_.estimated_gpu == timeline::kDefaultGpu;
  return {model_.graph(),  options_.model_path, seen.model->placement.release->name(),
          options_.inputs, seen.inputs,         is_default_card ? "" : options_.estimated_gpu};
}

report::RankedChange Adviser::to_advice(const changes::Ranked& ranked,
                                        const engines::Observation& seen) const {
  const changes::Change& change = ranked.change;
  const std::set<std::string> parts = change.parts();
  const std::string& path = options_.model_path;
  const std::string opened = python_literal(change.rewrites ? changes::rewritten_path(path) : path);
  const std::string command = changes::command_for(change, setting(seen));
  const std::string first_step =
      command.empty() ? "" : fmt::format("# First: {}\n", printable(command));
  return {.title = changes::title_of(change, model_.graph()),
          .parts = {parts.begin(), parts.end()},
          .conditions = changes::conditions_of(change, model_.graph()),
          .command = command,
          .code = change.needs_code()
                      ? first_step + changes::code_for(ranked, setting(seen), opened)
                      : "",
          .after = ranked.microseconds,
          .basis = "estimated for " + timeline::find_gpu(options_.estimated_gpu).name,
          .changes_results = change.tolerance() > 0};
}

void Adviser::advise(const engines::Observation& seen, report::Report& report) {
  // A faster run is of no use while it fails.
  const auto is_error = [](const findings::Finding& finding) {
    return finding.severity == Severity::Error && findings::stops_a_run(finding);
  };
  if (std::ranges::any_of(report.findings, is_error)) return;
  const Estimates estimates = estimate(seen);
  report.changes.emplace();
  for (const changes::Ranked& ranked : changes::rank(estimates.variants)) {
    report::RankedChange change = to_advice(ranked, seen);
    scale_to_report(change, estimates.variants[0].costs.plain, has_all_sizes(estimates.unchanged),
                    report);
    if (change.after <= (1 - changes::kLeastGain) * change.before)
      report.changes->push_back(std::move(change));
  }
  report.batching = try_larger_batch(estimates.unchanged);
  if (model_.graph().nodes().size() > kMostNodesToTry) {
    report.notes.emplace_back(fmt::format(
        "With over {} nodes, no rewrite was tried. `ortdiag rewrite --dry-run` estimates one.",
        kMostNodesToTry));
  }
}

}  // namespace ortdiag::jobs
