// What a pass is given, and what it answers.
#pragma once
#include "ortdiag/passes/passes.hpp"
#include "ortdiag/placement/predict.hpp"
#include "patch.hpp"

namespace ortdiag::passes {

// One graph, with what is known about it.
struct Context : graph::Matcher {
  const placement::Prediction& placed;
  const Options& options;

  int opset() const { return graph.opsets.at(""); }
  Patch patch(const Node& anchor) const { return {*this, anchor}; }
  bool on_cpu(const Node& node) const { return placed.on_cpu[id_of(node)]; }
  // Why CUDA cannot take a node that is on the CPU. Empty for shape arithmetic.
  std::optional<placement::Fallback> obstacle(const Node& node) const;
  bool cuda_takes(const TypedOperation& operation) const {
    return !placement::find_obstacle(operation, *options.release);
  }
  // Whether it has few enough elements to be shape arithmetic.
  bool is_small(const std::string& tensor) const;
  // A trial has no need of a large weight's values.
  bool skips_reading(const graph::Constant& constant) const {
    constexpr size_t kLargeWeight = size_t{64} << 10U;
    return options.is_trial && constant.bytes() >= kLargeWeight;
  }
  // The first output of a standard operator on constants.
  std::optional<Tensor> evaluate(const Node& node) const;
};

struct NoMatch {};
struct Declined {
  std::string why;
};
using Rewrite = std::variant<NoMatch, Declined, Patch>;

struct Proposals {
  std::vector<Patch> patches;
  std::vector<std::pair<NodeId, std::string>> declined;
  // A move to another opset, which the patches make together or not at all.
  std::optional<int> opset;
  bool is_required = false;         // The release would not load the model without that move.
  std::vector<std::string> helped;  // The nodes that such a move is for.

  void add(const Context& c, const Node& node, Rewrite rewrite);
};

// A pass that looks at one node at a time.
template <Rewrite (*Rule)(const Context&, const Node&)>
void each_node(const Context& c, Proposals& proposals) {
  for (const Node& node : c.graph.nodes()) proposals.add(c, node, Rule(c, node));
}

// Whether the same inputs always give the same outputs, so that it may be folded, merged or moved.
bool is_pure(const Node& node);
// Whether every value of `narrow` is one of `wide`.
bool holds_every_value(DType wide, DType narrow);
// The nodes of one of a node's subgraphs, without those nested deeper.
std::vector<NodeId> nodes_of(const graph::Graph& graph, NodeId parent, size_t branch);
// The patches that make the graph valid at another opset. Declines if a node cannot be expressed
// there.
std::variant<Declined, std::vector<Patch>> convert_to_opset(const Context& c, int opset);

int64_t count_nodes(const graph::Graph& graph, std::string_view type);

}  // namespace ortdiag::passes
