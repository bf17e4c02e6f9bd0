#include "assumed_dims.hpp"

#include <algorithm>

namespace ortdiag::inputs {
namespace {

using Declared = std::vector<graph::Dim>;

Declared open_but(size_t rank, size_t axis, int64_t length) {
  Declared dims(rank);
  dims[axis].length = length;
  return dims;
}

// What a node asks of its first input.
std::optional<Declared> expected_by(const graph::Graph& graph, const graph::Node& node) {
  const Operation& op = node.op;
  const graph::Constant* weight = graph.constant(node.input(1));
  const Shape w = weight ? weight->shape() : Shape();
  if (op.is("Conv") && w.size() > 2 && op.integer("group", 1) > 0 &&
      w[0] % op.integer("group", 1) == 0 && w[0] > 0)
    return open_but(w.size(), 1, w[1] * op.integer("group", 1));
  if (op.is("ConvTranspose") && w.size() > 2) return open_but(w.size(), 1, w[0]);
  if (op.is("MatMul") && w.size() == 2) return open_but(2, 1, w[0]);
  if (op.is("Gemm") && w.size() == 2)
    return open_but(2, op.integer("transA") ? 0 : 1, w[op.integer("transB") ? 1 : 0]);
  if (op.is(Trait::Recurrent) && w.size() == 3) return open_but(3, 2, w[2]);
  if (op.is("LayerNormalization") && w.size() == 1) return open_but(3, 2, w[0]);
  if ((op.is("BatchNormalization") || op.is("InstanceNormalization")) && w.size() == 1)
    return open_but(4, 1, w[0]);
  if (op.has("kernel_shape")) return Declared(op.integers("kernel_shape").size() + 2);
  return std::nullopt;
}

bool keeps_shape(const Operation& op) {
  return op.is(Trait::Elementwise) || op.is(Trait::Quantizes) || op.is("Pad");
}

// The dims before a Transpose, given those after it if they are known.
Declared before_transpose(const Shape& order, const std::optional<Declared>& after) {
  Declared dims(order.size());
  for (size_t i = 0; after && after->size() == order.size() && i < order.size(); ++i) {
    if (order[i] >= 0 && order[i] < std::ssize(dims)) dims[order[i]] = (*after)[i];
  }
  return dims;
}

void remove_padding(const graph::Graph& graph, const graph::Node& pad, Declared& dims) {
  const graph::Constant* constant = graph.constant(pad.input(1));
  const Tensor* given = constant && constant->dtype() == DType::Int64 ? constant->read() : nullptr;
  const Shape pads = given ? integers(given->view()) : pad.op.integers("pads");
  for (size_t axis = 0; pads.size() == 2 * dims.size() && axis < dims.size(); ++axis) {
    if (pads[axis] != 0 || pads[axis + dims.size()] != 0) dims[axis].length.reset();
  }
}

bool reaches_waveform_layer(const graph::Graph& graph, const std::string& tensor, int& steps) {
  return std::ranges::any_of(graph.uses(tensor), [&](const graph::Use& use) {
    const graph::Node& node = graph.node(use.node);
    const bool joins = node.op.is(Trait::Elementwise) || node.op.is("Concat");
    if (--steps < 0 || (use.input != 0 && !joins)) return false;
    const graph::Constant* weight = node.op.is("Conv") ? graph.constant(node.input(1)) : nullptr;
    if (weight)
      return weight->shape().size() == 3 && weight->shape()[1] == 1 &&
             node.op.integer("group", 1) == 1;
    const bool passes_on =
        joins || keeps_shape(node.op) || node.op.is(Trait::View) || node.op.is("Slice");
    return node.op.is("STFT") || (passes_on && reaches_waveform_layer(graph, node.output(), steps));
  });
}

// `steps` bounds the search: preprocessing is short.
std::optional<Declared> expected_of(const graph::Graph& graph, const std::string& tensor,
                                    int& steps) {
  for (const graph::Use& use : graph.uses(tensor)) {
    if (--steps < 0) break;
    const graph::Node& node = graph.node(use.node);
    if (node.op.is("Transpose") && node.op.has("perm"))
      return before_transpose(node.op.integers("perm"), expected_of(graph, node.output(), steps));
    std::optional<Declared> dims = use.input == 0 ? expected_by(graph, node) : std::nullopt;
    if (!dims && keeps_shape(node.op)) dims = expected_of(graph, node.output(), steps);
    if (dims && node.op.is("Pad")) remove_padding(graph, node, *dims);
    if (dims) return dims;
  }
  return std::nullopt;
}

}  // namespace

std::vector<graph::Dim> assumed_dims(const graph::Graph& graph, const std::string& input) {
  int steps = 64;
  return expected_of(graph, input, steps).value_or(Declared(2));
}

bool is_waveform(const graph::Graph& graph, const std::string& input) {
  int steps = 64;
  return reaches_waveform_layer(graph, input, steps);
}

}  // namespace ortdiag::inputs
