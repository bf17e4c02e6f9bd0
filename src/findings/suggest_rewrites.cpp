#include <fmt/format.h>

#include <algorithm>

#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/inputs/input_sizes.hpp"
#include "rules.hpp"

namespace ortdiag::findings {
namespace {

using passes::Pass;

// What a dry run of the passes did.
struct DryRun {
  std::map<const Pass*, std::set<std::string>> changed;  // The nodes.
  bool is_for_cuda_graph = false;
  bool has_contrib_norm = false;
  bool allows_cuda_graph = false;
  bool left_some_for_time = false;
};

// Only the passes that some finding could use, and those that prepare the ground for them.
passes::PassSet passes_to_try(const std::vector<Finding>& findings) {
  passes::PassSet wanted;
  for (const Finding& finding : findings) {
    for (const Pass* pass : helpful_passes(finding.code)) wanted.insert(pass);
  }
  for (const Pass* pass : passes::kAllPasses) {
    if (pass->prepares_others && !wanted.empty()) wanted.insert(pass);
  }
  return wanted;
}

DryRun run_dry(const graph::Graph& graph, const passes::Options& options) {
  const passes::Result result = passes::rewrite(graph, options);
  DryRun run{
      .is_for_cuda_graph = options.for_cuda_graph,
      .has_contrib_norm = result.cuda_only_changes() > 0,
      .left_some_for_time = std::ranges::any_of(result.refusals, &passes::Refusal::is_for_time)};
  for (const passes::Applied& applied : result.applied)
    run.changed[applied.change.pass].insert(applied.nodes.begin(), applied.nodes.end());
  const auto blocks_capture = [](const graph::Node& node) {
    return node.has_subgraphs() || node.op.is(Trait::ReadsBack);
  };
  run.allows_cuda_graph = result.placed.copies.empty() &&
                          !run.changed.contains(&passes::kDequantize) &&
                          std::ranges::none_of(result.graph.nodes(), blocks_capture);
  return run;
}

bool helps(const Pass& pass, const Finding& finding, const DryRun& run) {
  const auto nodes = run.changed.find(&pass);
  if (nodes == run.changed.end() || std::ranges::count(helpful_passes(finding.code), &pass) == 0)
    return false;
  // Only the contrib form is faster, and the nodes of an expanded GroupNormalization are not the
  // model's.
  if (finding.code == kDecomposedGroupNorm.about.code) return run.has_contrib_norm;
  if (&pass == &passes::kFreezeWeights) return true;
  const auto is_changed = [&](const std::string& node) {
    return nodes->second.contains(node) || nodes->second.contains(placement::name_in_model(node));
  };
  return finding.nodes.empty() || std::ranges::any_of(finding.nodes, is_changed);
}

void suggest(Finding& finding, const DryRun& run, std::string command) {
  const bool is_about_capture = finding.code == kCudaGraphBlocked.about.code;
  if (!finding.passes.empty() || (is_about_capture && !run.allows_cuda_graph)) return;
  if (run.is_for_cuda_graph) command += " --for-cuda-graph";
  bool changes_results = false;
  for (const Pass* pass : passes::kAllPasses) {
    if (!helps(*pass, finding, run)) continue;
    finding.passes.emplace_back(pass->name);
    if (pass == &passes::kGroupNorm && run.has_contrib_norm) command += " --groupnorm contrib";
    if (!pass->is_opt_in()) continue;
    if (!command.ends_with(pass->opt_in.flag)) command += fmt::format(" {}", pass->opt_in.flag);
    changes_results = changes_results || pass->changes_results();
  }
  if (finding.passes.empty()) return;

  const std::string offer = fmt::format(
      "`{}` ({} {}{})", command, finding.passes.size() == 1 ? "pass" : "passes",
      listed(finding.passes), changes_results ? "; it changes results by more than rounding" : "");
  std::string& remedy = finding.remedy.text;
  if (finding.remedy.is_optional) {
    remedy = fmt::format("{} If you want it gone, try {}.", remedy, offer);
  } else if (run.is_for_cuda_graph) {
    remedy = fmt::format(
        "At these sizes {} would remove it, but pays only with a CUDA graph (estimated). By hand: "
        "{}",
        offer, remedy);
  } else {
    remedy = fmt::format("Run {}. Or by hand: {}", offer, remedy);
  }
}

}  // namespace

void suggest_rewrites(std::vector<Finding>& findings, const graph::Model& model,
                      const placement::Release& release, const passes::Services& services,
                      const std::string& model_word) {
  passes::Options options{.release = &release,
                          .passes = passes_to_try(findings),
                          .group_norm = passes::GroupNormForm::Contrib,
                          .services = services,
                          .is_trial = true};
  if (options.passes.empty()) return;
  std::vector<DryRun> runs;
  try {
    const graph::Model inlined = model.with_functions_inlined();
    options.assumed = graph::infer_shapes(inlined.graph()).assumed;
    if (std::ranges::count(options.passes, passes::Goal::Fuse, &Pass::goal) > 0)
      options.assumed.equal_to = inputs::sizes_implied_by_names(inlined.graph());
    runs.push_back(run_dry(inlined.graph(), options));
    options.for_cuda_graph = true;
    if (runs[0].left_some_for_time) runs.push_back(run_dry(inlined.graph(), options));
  } catch (const InputError&) {
    return;  // A model that cannot be rewritten is still diagnosed.
  }
  std::string command = "ortdiag rewrite " + model_word;
  if (release.name() != placement::kDefaultRelease) command += " --ort " + release.name();
  for (const DryRun& run : runs) {
    for (Finding& finding : findings) suggest(finding, run, command);
  }
}

}  // namespace ortdiag::findings
