#include <algorithm>

#include "ortdiag/graph/match.hpp"
#include "ortdiag/graph/patterns.hpp"

namespace ortdiag::graph {
namespace {

// Exporters put a few nodes on either side of the Softmax, and never more than this.
constexpr size_t kMostSteps = 10;

bool multiplies_activations(const Graph& graph, const Node& node) {
  const bool is_product =
      node.op.is("MatMul") || node.op.is("Einsum") || node.op.type == "FusedMatMul";
  return is_product && node.inputs.size() == 2 && !graph.constant(node.input(0)) &&
         !graph.constant(node.input(1));
}

bool passes_scores_on(const Operation& op) {
  return op.is(Trait::Elementwise) || op.is(Trait::View) || op.is("Dropout");
}

// Adds the nodes from a tensor back to the product that it comes from, the product last.
bool trace_to_product(const Graph& graph, const std::string& tensor, std::vector<NodeId>& path,
                      int& budget) {
  const std::optional<NodeId> id = graph.producer(tensor);
  if (!id || path.size() > kMostSteps || --budget < 0) return false;
  const Node& node = graph.node(*id);
  path.push_back(*id);
  if (multiplies_activations(graph, node)) return true;
  for (size_t i = 0; passes_scores_on(node.op) && i < node.inputs.size(); ++i) {
    if (trace_to_product(graph, node.inputs[i], path, budget)) return true;
    if (node.op.is(Trait::View)) break;
  }
  path.pop_back();
  return false;
}

}  // namespace

std::optional<AttentionCore> match_attention_core(const Graph& graph, const Shapes& shapes,
                                                  NodeId id) {
  const Node& softmax = graph.node(id);
  if (!softmax.op.is("Softmax") && softmax.op.type != "BiasSoftmax") return std::nullopt;
  const std::optional<Exprs>& shape = shapes.of(softmax.input(0)).shape;
  if (shape && shape->size() < 3) return std::nullopt;
  // Keys lie along one of the last two axes.
  const int64_t axis = softmax.op.integer("axis", -1);
  if (shape && (axis < 0 ? -axis : std::ssize(*shape) - axis) > 2) return std::nullopt;
  AttentionCore core;
  int budget = 100;
  if (!trace_to_product(graph, softmax.input(0), core.between, budget)) return std::nullopt;
  core.scores = core.between.back();
  core.between.back() = id;

  NodeId last = id;
  for (size_t step = 0; step < kMostSteps; ++step) {
    std::optional<NodeId> next;
    for (const Use& use : graph.uses(graph.node(last).output())) {
      const Node& reader = graph.node(use.node);
      if (multiplies_activations(graph, reader)) {
        core.context = use.node;
        std::ranges::sort(core.between);
        return core;
      }
      if (!passes_scores_on(reader.op)) continue;
      // The last is the Where, if an IsNaN guards against rows that are all masked.
      core.between.push_back(use.node);
      next = use.node;
    }
    if (!next) break;
    last = *next;
  }
  return std::nullopt;
}

}  // namespace ortdiag::graph
