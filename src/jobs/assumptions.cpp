#include "assumptions.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "ortdiag/core/text.hpp"
#include "ortdiag/inputs/input_sizes.hpp"

namespace ortdiag::jobs {
namespace {

using graph::InputAxis;
using graph::SizeAssumptions;
using verify::WhenEmpty;

// Assumptions that are made or dropped together.
struct Bundle {
  SizeAssumptions sizes;
  // It narrows what the original does take, so the removal of some shape arithmetic is too little.
  bool needs_large_gain = false;
  std::string statement;
};

std::vector<std::string> labels_of(const graph::Graph& graph, const std::set<InputAxis>& axes) {
  std::set<std::string> labels;
  for (const InputAxis& axis : axes) labels.insert(graph::label_of(graph, axis));
  return {labels.begin(), labels.end()};
}

// "batch is", or "height and width are".
std::string subject_of(const graph::Graph& graph, const std::set<InputAxis>& axes) {
  const std::vector<std::string> labels = labels_of(graph, axes);
  return listed(labels, labels.size()) + (labels.size() == 1 ? " is" : " are");
}

Bundle bundle_limits(const graph::Graph& graph, const SizeAssumptions& usual) {
  std::map<int64_t, std::set<InputAxis>> by_limit;
  for (const auto& [axis, limit] : usual.at_most) by_limit[limit].insert(axis);
  std::vector<std::string> parts;
  for (const auto& [limit, axes] : by_limit)
    parts.push_back(fmt::format("{} at most {}", subject_of(graph, axes), limit));
  return {{.at_most = usual.at_most},
          false,
          listed(parts) + ", so that sizes are exact in float32 and int32."};
}

Bundle bundle_equalities(const graph::Graph& graph) {
  Bundle bundle{
      {.equal_to = inputs::sizes_implied_by_names(graph)}, true, "Axes of one name are equal"};
  std::set<std::string> sums;
  for (const auto& [axis, sum] : bundle.sizes.equal_to) {
    if (sum.axes.size() == 1 && sum.added == 0) continue;
    const std::string rest =
        sum.axes.size() > 1 ? graph::label_of(graph, sum.axes[1]) : std::to_string(sum.added);
    sums.insert(fmt::format(", and {} is {} + {}", graph::label_of(graph, axis),
                            graph::label_of(graph, sum.axes[0]), rest));
  }
  bundle.statement += fmt::format("{}.", fmt::join(sums, ""));
  return bundle;
}

// Those that are most worth dropping come first.
std::vector<Bundle> possible_bundles(const graph::Graph& graph, const SizeAssumptions& proven,
                                     const verify::Trials& trials, bool fuses) {
  const SizeAssumptions usual = graph::infer_shapes(graph).assumed;
  std::set<InputAxis> failing;
  std::set<InputAxis> running_empty;
  std::set<InputAxis> answering;
  for (const InputAxis& axis : usual.not_empty) {
    const auto tried = trials.when_empty.find(axis);
    if (proven.not_empty.contains(axis) || tried == trials.when_empty.end()) continue;
    if (tried->second == WhenEmpty::Fails) failing.insert(axis);
    if (tried->second == WhenEmpty::GivesEmptyOutputs) running_empty.insert(axis);
    if (tried->second == WhenEmpty::GivesAnswer) answering.insert(axis);
  }
  std::vector<Bundle> bundles{
      {{running_empty},
       true,
       subject_of(graph, running_empty) + " not 0. At 0, the original gives only empty outputs."},
      bundle_limits(graph, usual),
      {{failing},
       false,
       subject_of(graph, failing) + " not 0. In a trial at 0, the original failed too."}};
  if (trials.runs.empty()) {
    std::set<InputAxis> untried = usual.not_empty;
    std::erase_if(untried, [&](const InputAxis& axis) { return proven.not_empty.contains(axis); });
    bundles = {{{untried}, true, subject_of(graph, untried) + " not 0."}};
  }
  // A decoder that is given no new token still hands its cache on, but the fused operators refuse
  // that.
  if (fuses)
    bundles.insert(bundles.begin(),
                   {{answering},
                    true,
                    subject_of(graph, answering) + " not 0, which the fused operators reject."});
  const auto convolves = [](const graph::Node& node) { return node.op.is("Conv"); };
  if (fuses && std::ranges::any_of(graph.nodes(), convolves))
    bundles.push_back(
        {{.windows_fit = true}, true, "No convolution's input is shorter than its kernel."});
  if (fuses) bundles.push_back(bundle_equalities(graph));
  std::erase_if(bundles, [](const Bundle& bundle) { return bundle.sizes == SizeAssumptions(); });
  return bundles;
}

SizeAssumptions joined(SizeAssumptions sizes, const std::vector<Bundle>& bundles) {
  for (const Bundle& bundle : bundles) {
    sizes.not_empty.insert(bundle.sizes.not_empty.begin(), bundle.sizes.not_empty.end());
    sizes.windows_fit = sizes.windows_fit || bundle.sizes.windows_fit;
    sizes.equal_to.insert(bundle.sizes.equal_to.begin(), bundle.sizes.equal_to.end());
    sizes.at_most.insert(bundle.sizes.at_most.begin(), bundle.sizes.at_most.end());
  }
  return sizes;
}

// Lower is better.
auto rank_of(const passes::Result& result, bool counts_shape_arithmetic) {
  // A fusion takes in more where more is known of the sizes.
  const auto is_fusion = [](const passes::Applied& applied) {
    return applied.change.pass->goal == passes::Goal::Fuse;
  };
  const bool counts_nodes = std::ranges::any_of(result.applied, is_fusion);
  return std::tuple(result.placed.copies.size(), result.costly_cpu_nodes,
                    std::ranges::count_if(result.graph.nodes(), &graph::Node::has_subgraphs),
                    -std::ranges::count_if(result.applied, &passes::Applied::is_asked_for),
                    counts_nodes ? result.graph.nodes().size() : 0,
                    counts_shape_arithmetic ? result.placed.cpu_nodes.size() : 0);
}

}  // namespace

bool fuses(const passes::Options& options) {
  return std::ranges::count(options.passes, passes::Goal::Fuse, &passes::Pass::goal) > 0;
}

SizeAssumptions proven_sizes(const graph::Graph& graph) {
  const graph::Shapes shapes = graph::infer_shapes_assuming(graph, {});
  SizeAssumptions proven;
  for (const InputAxis& open : graph::open_axes(graph)) {
    if (!shapes.of(open.input).shape.value()[open.axis].may_be_zero())
      proven.not_empty.insert(open);
  }
  return proven;
}

Assumed rewrite_assuming_least(const graph::Graph& graph, passes::Options options,
                               const verify::Trials& trials) {
  const SizeAssumptions proven = options.assumed;
  const auto rewrite_with = [&](const std::vector<Bundle>& bundles) {
    options.assumed = joined(proven, bundles);
    Assumed assumed{options.assumed, {}, passes::rewrite(graph, options), options.assumed_at_first};
    for (const Bundle& bundle : bundles) assumed.statements.push_back(bundle.statement);
    return assumed;
  };
  Assumed strict = rewrite_with({});
  // A comparison that nothing reads is gone from that graph, as it would be in a second rewrite.
  std::vector<Bundle> kept = possible_bundles(strict.result.graph, proven, trials, fuses(options));
  if (kept.empty()) return strict;
  Assumed best = rewrite_with(kept);
  // An early change that an assumption allows can keep a better one from paying later.
  if (rank_of(best.result, false) > rank_of(strict.result, false)) {
    options.assumed_at_first = proven;
    best = rewrite_with(kept);
  }
  if (rank_of(strict.result, true) <= rank_of(best.result, true)) return strict;

  for (size_t i = 0; i < kept.size();) {
    const bool counts_all = !kept[i].needs_large_gain;
    std::vector<Bundle> fewer = kept;
    fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
    Assumed tried = fewer.empty() ? strict : rewrite_with(fewer);
    if (rank_of(tried.result, counts_all) > rank_of(best.result, counts_all)) {
      ++i;
      continue;
    }
    best = std::move(tried);
    kept = std::move(fewer);
  }
  return best;
}

}  // namespace ortdiag::jobs
