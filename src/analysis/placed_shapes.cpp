// A fused operator may have no shape rule. Its result usually keeps its name, though, and the user's graph knows that.
#include "placed_shapes.hpp"

#include <algorithm>

#include "ortdiag/placement/placement.hpp"

namespace ortdiag::analysis {
namespace {

using graph::Inferred;

graph::Shapes infer(const graph::Graph& graph, const runtime::InputSizes& inputs) {
  if (inputs.small_values.empty()) return graph::infer_shapes(graph, inputs.shapes);
  graph::Graph fed = graph;
  for (const auto& [input, tensor] : inputs.small_values) {
    std::erase(fed.inputs, input);
    fed.values[input].constant = std::make_shared<const graph::Constant>(tensor);
    fed.values[input].is_initializer = true;
  }
  return graph::infer_shapes(fed, inputs.shapes);
}

size_t unknown_lengths(const Inferred& tensor) {
  if (!tensor.shape) return SIZE_MAX;
  return std::ranges::count_if(*tensor.shape, [](const graph::Expr& length) {
    return !length.constant() && length.text().find('?') != std::string::npos;
  });
}

// What a Memcpy node downloads has a new name on the GPU's side.
std::string name_in_original(const graph::Graph& placed, const std::string& tensor) {
  for (const graph::Use& use : placed.uses(tensor)) {
    if (placement::is_memcpy(placed.node(use.node).op)) return placement::copied_tensor(placed.node(use.node));
  }
  return tensor;
}

// Only a custom operator's result has no better source than what the file declares.
void take_declared(Inferred& tensor, const graph::Value* declared) {
  if (tensor.shape || !declared || !declared->shape || declared->kind != graph::ValueKind::Tensor) return;
  graph::Exprs lengths;
  for (const graph::Dim& dim : *declared->shape) {
    if (!dim.length) return;
    lengths.emplace_back(*dim.length);
  }
  tensor.shape = std::move(lengths);
}

}  // namespace

graph::Shapes infer_placed_shapes(const graph::Graph& placed, const graph::Graph& original,
                                  const runtime::InputSizes& inputs) {
  graph::Shapes shapes = infer(placed, inputs);
  std::optional<graph::Shapes> before;
  for (const graph::Node& node : placed.nodes()) {
    const bool keeps_shape = placement::is_memcpy(node.op) || node.op.is("Cast");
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

}  // namespace ortdiag::analysis
