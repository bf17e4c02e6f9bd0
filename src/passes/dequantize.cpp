// Integer operators that only the CPU has become float ones. Results change: activations are
// rounded differently, or no longer at all.
#include <algorithm>
#include <utility>

#include "context.hpp"

namespace ortdiag::passes {
namespace {

// (weights - zero point) * scale, where those two are one number or one for each index of `axis`.
std::optional<std::string> float_weights(const Context& c, Patch& patch, const std::string& weights,
                                         const std::string& scale, const std::string& zero,
                                         int64_t axis) {
  const graph::Constant* stored = c.graph.constant(weights);
  if (!stored || !c.constant(scale) || (!zero.empty() && !c.constant(zero))) return std::nullopt;
  if (c.skips_reading(*stored)) return patch.blank_weight(weights, DType::Float, stored->shape());
  const std::optional<Tensor> integers = stored->read_once();
  if (!integers || integers->shape.empty() || !has_element_access(integers->dtype))
    return std::nullopt;
  const size_t at = resolve_axis(axis, integers->shape.size());
  const std::vector<double> scales = numbers(c.constant(scale)->view());
  const std::vector<double> zeros =
      zero.empty() ? std::vector{0.0} : numbers(c.constant(zero)->view());
  for (const size_t count : {scales.size(), zeros.size()}) {
    if (count != 1 && (std::cmp_not_equal(count, integers->shape[at]) || count == 0))
      return std::nullopt;
  }
  Tensor floats = Tensor::zeros(DType::Float, integers->shape);
  const TensorView from = integers->view();
  auto* to = floats.view().as<float>();
  const int64_t stride = dense_strides(integers->shape)[at];
  for (int64_t i = 0, count = from.count(); i < count; ++i) {
    to[i] = static_cast<float>((element(from, i) - zeros[i / stride % zeros.size()]) *
                               scales[i / stride % scales.size()]);
  }
  return patch.constant(std::move(floats));
}

// Cast(MatMulInteger(DynamicQuantizeLinear(x), w)) * (x's scale * w's scale) -> MatMul(x, w as
// floats)
Rewrite undo_dynamic(const Context& c, const Node& scaling) {
  const Node* cast = c.made_by(scaling.input(0), "Cast");
  const std::optional<NodeId> source = cast ? c.graph.producer(cast->input(0)) : std::nullopt;
  const Node* scales = c.made_by(scaling.input(1), "Mul");
  if (!source || !scales || c.dtype(scaling.output()) != DType::Float) return NoMatch{};
  const Node& product = c.graph.node(*source);
  const bool convolves = product.op.is("ConvInteger");
  const Node* quantize = c.made_by(product.input(0), "DynamicQuantizeLinear");
  if ((!convolves && !product.op.is("MatMulInteger")) || !quantize ||
      product.input(2) != quantize->output(2))
    return NoMatch{};
  if (scales->input(0) != quantize->output(1) && scales->input(1) != quantize->output(1))
    return NoMatch{};
  const std::string& scale = Context::other_input(*scales, quantize->output(1));
  if (convolves && !c.number(scale)) return NoMatch{};

  Patch patch = c.patch(scaling);
  patch.absorbed = {*source, c.id_of(*quantize)};
  const auto weights =
      float_weights(c, patch, product.input(1), scale, product.input(3), convolves ? 0 : -1);
  if (!weights) return NoMatch{};
  return patch.gives(patch.add(convolves ? "Conv" : "MatMul", {quantize->input(0), *weights},
                               product.op.attributes));
}

// The same after ONNX Runtime's optimizers have fused it.
Rewrite undo_fused_dynamic(const Context& c, const Node& node) {
  const bool is_whole = node.op.type == "DynamicQuantizeMatMul";
  const Node* quantize = c.made_by(node.input(0), "DynamicQuantizeLinear");
  if (!is_whole &&
      (!quantize || node.input(2) != quantize->output(1) || node.input(4) != quantize->output(2)))
    return NoMatch{};
  Patch patch = c.patch(node);
  const auto weights = float_weights(c, patch, node.input(1), node.input(is_whole ? 2 : 3),
                                     node.input(is_whole ? 3 : 5), -1);
  if (!weights) return NoMatch{};
  const std::string product =
      patch.add("MatMul", {(is_whole ? node : *quantize).input(0), *weights});
  const std::string& bias = node.input(is_whole ? 4 : 6);
  return patch.gives(bias.empty() ? product : patch.add("Add", {product, bias}));
}

// QLinearX(a, b) -> QuantizeLinear(X(DequantizeLinear(a), DequantizeLinear(b))). Each tensor comes
// with its scale and zero point, and the result's follow.
Rewrite undo_static(const Context& c, const Node& node) {
  static const std::map<std::string_view, size_t> kOperands{
      {"Conv", 2},    {"MatMul", 2},    {"Add", 2},         {"Mul", 2},
      {"Sigmoid", 1}, {"LeakyRelu", 1}, {"AveragePool", 1}, {"GlobalAveragePool", 1}};
  const std::string type = node.op.type.substr(std::string_view("QLinear").size());
  const auto operands = kOperands.find(type);
  if (operands == kOperands.end() || node.op.integer("channels_last") != 0 || c.opset() < 10)
    return NoMatch{};
  Patch patch = c.patch(node);
  std::vector<std::string> inputs;
  for (size_t i = 0; i < 3 * operands->second; i += 3) {
    const bool is_per_axis =
        !c.shape(node.input(i + 1)) || graph::product(*c.shape(node.input(i + 1))) != 1;
    if (is_per_axis && (i == 0 || c.opset() < 13))
      return Declined{"a scale for each channel needs opset 13"};
    inputs.push_back(patch.add(
        "DequantizeLinear", {node.input(i), node.input(i + 1), node.input(i + 2)},
        is_per_axis ? Attributes{{"axis", int64_t{type == "Conv" ? 0 : -1}}} : Attributes()));
  }
  Attributes attributes = node.op.attributes;
  attributes.erase("channels_last");
  std::string result = patch.add(type, inputs, std::move(attributes));
  if (!node.input(8).empty() && c.shape(node.input(3))) {
    // A Conv's bias is in units of both scales.
    Shape per_channel(c.shape(node.input(3))->size() - 1, 1);
    per_channel.at(0) = -1;
    const std::string bias = patch.add("Mul", {patch.cast(node.input(8), DType::Float),
                                               patch.add("Mul", {node.input(1), node.input(4)})});
    result = patch.add("Add", {result, patch.reshape(bias, per_channel)});
  } else if (!node.input(8).empty()) {
    return NoMatch{};
  }
  const size_t scale = 3 * operands->second;
  if (node.input(scale + 1).empty()) return NoMatch{};
  return patch.gives(
      patch.add("QuantizeLinear", {result, node.input(scale), node.input(scale + 1)}));
}

// QGemm(a, its scale and zero point, b, those of b, bias, those of the result if that is quantized)
Rewrite undo_gemm(const Context& c, const Node& node) {
  if (c.opset() < 13) return Declined{"a scale for each channel needs opset 13"};
  Patch patch = c.patch(node);
  const std::string a =
      patch.add("DequantizeLinear", {node.input(0), node.input(1), node.input(2)});
  const std::string b = patch.add("DequantizeLinear", {node.input(3), node.input(4), node.input(5)},
                                  {{"axis", int64_t{node.op.integer("transB") != 0 ? 0 : 1}}});
  std::string result = patch.add("Gemm", {a, b}, node.op.attributes);
  if (!node.input(6).empty()) {
    // In an Add of its own, or ONNX Runtime would quantize it again.
    const std::string factor =
        patch.add("Mul", {node.input(1), patch.scalar(DType::Float, node.op.real("alpha", 1))});
    const std::string unit = patch.add("Mul", {factor, node.input(4)});
    result = patch.add("Add",
                       {result, patch.add("Mul", {patch.cast(node.input(6), DType::Float), unit})});
  }
  return patch.gives(node.input(7).empty()
                         ? result
                         : patch.add("QuantizeLinear", {result, node.input(7), node.input(8)}));
}

Rewrite dequantize(const Context& c, const Node& node) {
  if (node.op.is("Mul")) return undo_dynamic(c, node);
  if (!c.on_cpu(node) || !(node.op.domain.empty() || node.op.domain == kMicrosoftDomain))
    return NoMatch{};
  if (node.op.type == "DynamicQuantizeMatMul" || node.op.type == "MatMulIntegerToFloat")
    return undo_fused_dynamic(c, node);
  if (node.op.type == "QGemm") return undo_gemm(c, node);
  return node.op.type.starts_with("QLinear") ? undo_static(c, node) : NoMatch{};
}

bool is_quantized(const graph::Graph& graph) {
  return std::ranges::any_of(graph.nodes(),
                             [](const Node& node) { return node.op.is(Trait::Quantized); });
}

}  // namespace

const Pass kDequantize{
    .name = "dequantize",
    .summary = "Replaces integer operators that CUDA lacks with float ones.",
    .opt_in = {"--dequantize", "Compute quantized operators in float. This changes results",
               "no quantization", 0.5, is_quantized},
    .propose = each_node<dequantize>,
    .details = R"md(
Dynamic quantization becomes float weights. A QLinear operator or QGemm becomes a float one between
DequantizeLinear and QuantizeLinear.
)md",
    .example = {18, R"(
g (float[N, 2] x) => (y) <int8[2, 2] w = {10, -20, 30, 40}, float w_scale = {0.01}> {
  q, x_scale, zero = DynamicQuantizeLinear(x)
  integers = MatMulInteger(q, w, zero)
  floats = Cast<to = 1>(integers)
  scale = Mul(x_scale, w_scale)
  y = Mul(floats, scale)
}
)"}};

}  // namespace ortdiag::passes
