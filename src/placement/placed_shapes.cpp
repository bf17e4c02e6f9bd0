// A fused operator may have no shape rule. Its result usually keeps its name, though, and the
// user's graph knows that.
#include "ortdiag/placement/placed_shapes.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "ortdiag/placement/placement.hpp"

namespace ortdiag::placement {
namespace {

using graph::Inferred;

// A copy in which the given values are constants, and the listed loops have no condition.
graph::Graph specialize(const graph::Graph& graph, const inputs::InputSizes& inputs,
                        const std::set<graph::NodeId>& counted_loops) {
  graph::Graph copy;
  std::tie(copy.inputs, copy.outputs, copy.values, copy.opsets) =
      std::tie(graph.inputs, graph.outputs, graph.values, graph.opsets);
  for (const auto& [input, tensor] : inputs.small_values) {
    copy.inputs.erase(input);
    copy.values[input].constant = std::make_shared<const graph::Constant>(tensor);
    copy.values[input].is_initializer = true;
  }
  for (graph::Node node : graph.nodes()) {
    if (counted_loops.contains(copy.nodes().size())) {
      if (node.inputs.size() > 1) node.inputs[1].clear();
      node.subgraphs[0].outputs.at(0) = node.subgraphs[0].inputs.at(1);
    }
    copy.add(std::move(node));
  }
  return copy;
}

graph::Shapes infer(const graph::Graph& graph, const inputs::InputSizes& inputs) {
  // The limit of one loop may depend on the result of another.
  constexpr int kMostRounds = 4;
  std::set<graph::NodeId> counted;
  graph::Shapes shapes = inputs.small_values.empty()
                             ? graph::infer_shapes(graph, inputs.shapes)
                             : graph::infer_shapes(specialize(graph, inputs, {}), inputs.shapes);
  for (int round = 0; round < kMostRounds && !inputs.shapes.empty(); ++round) {
    const size_t before = counted.size();
    for (const auto& [id, iterations] : shapes.trip_counts) {
      if (!iterations.is_exact &&
          iterations.most.constant().value_or(INT64_MAX) <= kLargestRealLimit)
        counted.insert(id);
    }
    if (counted.size() == before) break;
    shapes = graph::infer_shapes(specialize(graph, inputs, counted), inputs.shapes);
  }
  for (const graph::NodeId id : counted) shapes.trip_counts[id].is_exact = false;
  return shapes;
}

size_t unknown_lengths(const Inferred& tensor) {
  if (!tensor.shape) return SIZE_MAX;
  return std::ranges::count_if(*tensor.shape, &graph::Expr::needs_a_run);
}

// What a Memcpy node downloads has a new name on the GPU's side.
std::string name_in_original(const graph::Graph& placed, const std::string& tensor) {
  for (const graph::Use& use : placed.uses(tensor)) {
    if (is_memcpy(placed.node(use.node).op)) return copied_tensor(placed.node(use.node));
  }
  return tensor;
}

// Only a custom operator's result has no better source than what the file declares.
void take_declared(Inferred& tensor, const graph::Value* declared) {
  if (tensor.shape || !declared || !declared->shape || declared->kind != graph::ValueKind::Tensor)
    return;
  graph::Exprs lengths;
  for (const graph::Dim& dim : *declared->shape) {
    if (!dim.length) return;
    lengths.emplace_back(*dim.length);
  }
  tensor.shape = std::move(lengths);
}

}  // namespace

graph::Shapes infer_placed_shapes(const graph::Graph& placed, const graph::Graph& original,
                                  const inputs::InputSizes& inputs) {
  graph::Shapes shapes = infer(placed, inputs);
  std::optional<graph::Shapes> before;
  for (const graph::Node& node : placed.nodes()) {
    const bool keeps_shape = is_memcpy(node.op) || node.op.is("Cast");
    for (const std::string& output : node.outputs) {
      if (output.empty() || unknown_lengths(shapes.of(output)) == 0) continue;
      if (!before) before = infer(original, inputs);
      Inferred& tensor = shapes.tensors[output];
      const Inferred& other = keeps_shape && unknown_lengths(shapes.of(node.input(0))) == 0
                                  ? shapes.of(node.input(0))
                                  : before->of(name_in_original(placed, output));
      if (unknown_lengths(other) < unknown_lengths(tensor)) tensor.shape = other.shape;
      if (tensor.dtype == DType::Undefined) tensor.dtype = other.dtype;
      take_declared(tensor, original.value(name_in_original(placed, output)));
    }
  }
  return shapes;
}

}  // namespace ortdiag::placement
