// CUDA cannot dequantize int32, so the CPU does it for each bias on each run, and the result is
// uploaded.
#include "context.hpp"

namespace ortdiag::passes {
namespace {

std::optional<Tensor> dequantized(const Context& c, const Node* node) {
  const bool is_bias =
      node && node->op.is("DequantizeLinear") && c.dtype(node->input(0)) == DType::Int32;
  return is_bias && c.obstacle(*node) ? c.evaluate(*node) : std::nullopt;
}

bool takes_bias(const Context& c, const Node& node) {
  return node.op.is("Conv") || node.op.is("ConvTranspose") ||
         (node.op.is("Gemm") && c.opset() >= 11 && node.op.real("beta", 1) == 1);
}

Rewrite fold_quantized_bias(const Context& c, const Node& node) {
  Patch patch = c.patch(node);
  if (std::optional<Tensor> value = dequantized(c, &node))
    return patch.gives(patch.constant(std::move(*value)));

  // ONNX Runtime would quantize a float bias again, so it moves to an Add of its own.
  const graph::Constant* float_bias =
      c.made_by(node.input(0), "DequantizeLinear") && c.made_by(node.input(1), "DequantizeLinear")
          ? c.graph.constant(node.input(2))
          : nullptr;
  if (!takes_bias(c, node) || !c.shape(node.input(1))) return NoMatch{};
  const Node* source = c.made_by(node.input(2), "DequantizeLinear");
  std::optional<Tensor> bias = float_bias ? float_bias->read_once() : dequantized(c, source);
  if (!bias) return NoMatch{};
  if (!node.op.is("Gemm")) bias->shape.resize(c.shape(node.input(1))->size() - 1, 1);
  if (source) patch.absorbed = {c.id_of(*source)};
  const std::string unbiased = patch.add(node.op, {node.input(0), node.input(1)}, 1)[0];
  return patch.gives(patch.add("Add", {unbiased, patch.constant(std::move(*bias))}));
}

}  // namespace

const Pass kQuantizedBias{.name = "quantized-bias",
                          .summary = "Folds the int32 biases of a quantized model.",
                          .goal = Goal::RemoveFallbacks,
                          .propose = each_node<fold_quantized_bias>,
                          .details = R"md(
The bias gets an Add of its own, or ONNX Runtime would quantize it again.
)md",
                          .example = {18, R"(
g (int8[N, 1, 4] x) => (y) <int8[1, 1, 1] w = {70}, int32[1] b = {500}, float s = {0.01}, float b_scale = {0.0001}> {
  data = DequantizeLinear(x, s)
  weights = DequantizeLinear(w, s)
  bias = DequantizeLinear(b, b_scale)
  y = Conv(data, weights, bias)
}
)"}};

}  // namespace ortdiag::passes
