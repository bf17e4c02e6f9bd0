// Conv(Pad(x)) -> Conv<pads>(x), and a scale or shift of each channel after a Conv -> other
// weights.
#include <algorithm>
#include <cmath>

#include "context.hpp"

namespace ortdiag::passes {
namespace {

Rewrite fold_pad(const Context& c, const Node& conv) {
  const Node* pad = c.made_by(conv.input(0), "Pad");
  if (!pad || pad->op.text("mode", "constant") != "constant" || !pad->input(3).empty())
    return NoMatch{};
  const std::string auto_pad = conv.op.text("auto_pad", "NOTSET");
  const bool fills_zero =
      pad->input(2).empty() ? pad->op.real("value", 0) == 0 : c.number(pad->input(2)) == 0.0;
  const Shape added = c.list(*pad, "pads", 1).value_or(Shape());
  const size_t rank = added.size() / 2;
  if (!fills_zero || rank < 3 || std::ranges::min(added) < 0 || auto_pad.starts_with("SAME"))
    return NoMatch{};
  if (added[0] + added[1] + added[rank] + added[rank + 1] > 0) return NoMatch{};

  Shape pads = auto_pad == "VALID" ? Shape() : conv.op.integers("pads");
  pads.resize(2 * (rank - 2));
  for (size_t axis = 2; axis < rank; ++axis) {
    pads[axis - 2] += added[axis];
    pads[rank + axis - 4] += added[rank + axis];
  }
  Node edited = conv;
  edited.inputs[0] = pad->input(0);
  edited.op.attributes.erase("auto_pad");
  edited.op.attributes["pads"] = pads;
  return c.patch(conv).becomes(std::move(edited));
}

// Whether the weights' type holds them after scaling about as well as it did before.
bool scale_channel(const TensorView& weights, int64_t channel, double factor) {
  constexpr double kTwoRoundingsOfFloat16 = 0x1p-10;
  const int64_t each = weights.count() / weights.shape[0];
  double largest = 0;
  double error = 0;
  for (int64_t i = channel * each; i < (channel + 1) * each; ++i) {
    const double exact = element(weights, i) * factor;
    set_element(weights, i, exact);
    if (!std::isfinite(element(weights, i))) return false;
    largest = std::max(largest, std::abs(exact));
    error = std::max(error, std::abs(element(weights, i) - exact));
  }
  return error <= largest * kTwoRoundingsOfFloat16;
}

constexpr const char* kOutOfRange =
    "the scaled weights would overflow, or be too small for their type";

// The name of the weights with each output channel scaled by its factor. Empty if that fails.
std::optional<std::string> scaled_weights(const Context& c, Patch& patch, const std::string& name,
                                          const std::vector<double>& factors) {
  const graph::Constant& weights = *c.graph.constant(name);
  if (c.skips_reading(weights)) return patch.blank_weight(name, weights.dtype(), weights.shape());
  std::optional<Tensor> scaled = weights.read_once();
  if (!scaled) return std::nullopt;
  for (int64_t i = 0; i < std::ssize(factors); ++i) {
    if (!scale_channel(scaled->view(), i, factors[i])) return std::nullopt;
  }
  return patch.constant(std::move(*scaled));
}

Rewrite fold_batch_norm(const Context& c, const Node& norm) {
  constexpr double kFarFromZero = 32;  // In standard deviations.
  const Node* conv = c.made_by(norm.input(0), "Conv");
  const graph::Constant* weights = conv ? c.graph.constant(conv->input(1)) : nullptr;
  if (!weights || c.next(conv, "BatchNormalization") != &norm || norm.outputs.size() > 1 ||
      norm.op.integer("training_mode") != 0 || !c.only_reader(conv->input(1)))
    return NoMatch{};
  if (weights->shape().empty() || weights->count() == 0 || weights->dtype() == DType::Bfloat16)
    return NoMatch{};
  const int64_t channels = weights->shape()[0];
  std::vector<std::vector<double>> p;  // Scale, offset, mean, variance, and the Conv's bias.
  for (const std::string& name :
       {norm.input(1), norm.input(2), norm.input(3), norm.input(4), conv->input(2)}) {
    const Tensor* parameter = c.constant(name);
    if (!name.empty() && (!parameter || parameter->shape != Shape{channels})) return NoMatch{};
    p.push_back(parameter ? numbers(parameter->view()) : std::vector<double>(channels));
  }

  std::vector<double> factors;
  const auto& [scale, offset, mean, variance, old_bias] = std::tie(p[0], p[1], p[2], p[3], p[4]);
  Tensor bias = Tensor::zeros(weights->dtype(), Shape{channels});
  for (int64_t i = 0; i < channels; ++i) {
    const double deviation = std::sqrt(variance[i] + norm.op.real("epsilon", 1e-5F));
    const double factor = scale[i] / deviation;
    if (weights->dtype() == DType::Float16 && std::abs(mean[i]) > kFarFromZero * deviation)
      return Declined{"in float16, the bias would cancel against so large a mean"};
    set_element(bias.view(), i, (old_bias[i] - mean[i]) * factor + offset[i]);
    if (!std::isfinite(element(bias.view(), i))) return Declined{kOutOfRange};
    factors.push_back(factor);
  }
  Patch patch = c.patch(norm);
  const std::optional<std::string> scaled = scaled_weights(c, patch, conv->input(1), factors);
  if (!scaled) return Declined{kOutOfRange};
  Node folded = *conv;
  folded.inputs = {conv->input(0), *scaled, patch.constant(std::move(bias))};
  folded.outputs = norm.outputs;
  return patch.becomes(std::move(folded));
}

// A constant's value for each channel of a Conv's result, if it varies along no other axis.
std::optional<std::vector<double>> by_channel(const Context& c, const std::string& operand,
                                              const Shape& weights) {
  const graph::Constant* constant = c.graph.constant(operand);
  if (!constant || constant->shape().size() > weights.size()) return std::nullopt;
  Shape shape(weights.size() - constant->shape().size(), 1);
  shape.insert(shape.end(), constant->shape().begin(), constant->shape().end());
  const bool fits =
      constant->count() == 1 || (constant->count() == weights[0] && shape[1] == weights[0]);
  if (!fits || !constant->read()) return std::nullopt;
  std::vector<double> values = numbers(constant->read()->view());
  values.resize(weights[0], values[0]);
  return values;
}

Rewrite fold_scale_or_shift(const Context& c, const Node& node) {
  const Node* conv = c.made_by(node.input(0), "Conv");
  if (!conv) conv = c.made_by(node.input(1), "Conv");
  const graph::Constant* weights = conv ? c.graph.constant(conv->input(1)) : nullptr;
  if (!weights || c.next(conv, node.op.type) != &node || weights->dtype() != DType::Float ||
      weights->shape().size() < 3 || weights->count() == 0)
    return NoMatch{};
  const int64_t channels = weights->shape()[0];
  const auto values = by_channel(c, Context::other_input(node, conv->output()), weights->shape());
  const Tensor* old_bias = c.constant(conv->input(2));
  const bool has_odd_bias =
      !conv->input(2).empty() && (!old_bias || old_bias->shape != Shape{channels});
  if (!values || has_odd_bias || (node.op.is("Mul") && !c.only_reader(conv->input(1))))
    return NoMatch{};

  std::vector<double> bias = old_bias ? numbers(old_bias->view()) : std::vector<double>(channels);
  const bool scales = node.op.is("Mul");
  for (int64_t i = 0; i < channels; ++i) {
    bias[i] = scales ? bias[i] * (*values)[i] : bias[i] + (*values)[i];
    if (!std::isfinite(static_cast<float>(bias[i]))) return Declined{kOutOfRange};
  }
  Patch patch = c.patch(node);
  const std::optional<std::string> scaled =
      scales ? scaled_weights(c, patch, conv->input(1), *values) : conv->input(1);
  if (!scaled) return Declined{kOutOfRange};
  Node folded = *conv;
  folded.inputs = {
      conv->input(0), *scaled,
      old_bias || node.op.is("Add") ? patch.constant(DType::Float, {channels}, bias) : ""};
  folded.outputs = node.outputs;
  return patch.becomes(std::move(folded));
}

Rewrite fold_into_convolution(const Context& c, const Node& node) {
  if (node.op.is("Conv")) return fold_pad(c, node);
  if (node.op.is("Mul") || node.op.is("Add")) return fold_scale_or_shift(c, node);
  return node.op.is("BatchNormalization") ? fold_batch_norm(c, node) : NoMatch{};
}

}  // namespace

const Pass kConvFolding{.name = "conv-folding",
                        .summary = "Folds Pad, BatchNormalization, Mul and Add into Conv.",
                        .propose = each_node<fold_into_convolution>,
                        .details = R"md(
The Pad must add zeros, and a Mul or an Add must have one float32 for each channel, or one for all.
Weights are left alone if their type would not hold them once they are scaled.
)md",
                        .example = {18, R"(
g (float[N, 1, 8] x) => (y)
<float[1, 1, 2] w = {1, 2}, float[1] scale = {4}, float[1] zero = {0}, float[1] variance = {4}> {
  c = Conv(x, w)
  y = BatchNormalization(c, scale, zero, zero, variance)
}
)"}};

}  // namespace ortdiag::passes
