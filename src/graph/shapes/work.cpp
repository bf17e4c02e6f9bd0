#include "ortdiag/graph/work.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "ortdiag/graph/traits.hpp"

namespace ortdiag::graph {
namespace {

using Views = std::span<const TensorView>;

double elements(const TensorView& tensor) {
  return tensor ? static_cast<double>(tensor.count()) : 0;
}

double bytes(Views tensors) {
  double total = 0;
  for (const TensorView& tensor : tensors) total += static_cast<double>(tensor.bytes());
  return total;
}

double length(const TensorView& tensor, int64_t axis) {
  const int64_t at = axis < 0 ? axis + std::ssize(tensor.shape) : axis;
  return at >= 0 && at < std::ssize(tensor.shape)
             ? static_cast<double>(std::max<int64_t>(tensor.shape[at], 1))
             : 1;
}

// One for each combination of the labels' indices. The ellipsis counts as the label '.'.
double einsum_terms(const Operation& op, Views in) {
  std::map<char, double> lengths;
  const std::vector<std::string> terms = einsum_operands(op);
  for (size_t i = 0; i < std::min(terms.size(), in.size()); ++i) {
    int64_t axis = 0;
    for (const char label : terms[i]) {
      double span = 1;
      for (int64_t n = label == '.' ? std::ssize(in[i].shape) + 1 - std::ssize(terms[i]) : 1; n > 0;
           --n)
        span *= length(in[i], axis++);
      lengths[label] = std::max(lengths[label], span);
    }
  }
  double product = 1;
  for (const auto& [label, span] : lengths) product *= span;
  return product;
}

// The usual count for a fast transform: 5 n log2(n) for each frame.
double fourier_flops(const Operation& op, const TensorView& out) {
  const double bins = length(out, op.is("STFT") ? -2 : op.integer("axis", op.opset < 20 ? 1 : -2));
  const double points =
      op.integer("onesided", op.is("STFT") ? 1 : 0) != 0 ? std::max(2 * (bins - 1), 1.0) : bins;
  return elements(out) / 2 / bins * 5 * points * std::log2(points);
}

double multiply_adds(const Operation& op, Views in, const TensorView& out) {
  const TensorView& x = in[0];
  const TensorView& w = in[op.type.starts_with("QLinear") && in.size() > 3 ? 3 : 1];
  if (op.is("Einsum")) return einsum_terms(op, in);
  if (op.type == "ConvTranspose") return elements(x) * elements(w) / length(w, 0);
  if (op.is(Trait::Convolution)) return elements(out) * elements(w) / length(w, 0);
  if (op.type == "MatMulNBits" || op.type == "MatMulBnb4")
    return elements(out) * static_cast<double>(op.integer("K"));
  if (op.is("Attention")) {
    const double past = in.size() > 4 && in[4] ? length(in[4], -2) : 0;
    return (elements(x) + elements(out)) * (length(w, -2) + past);
  }
  if (op.type == "Attention") {
    const double past = in.size() > 4 && in[4] ? length(in[4], -2) : 0;
    return elements(x) * length(w, 1) + 2 * elements(out) * (length(x, 1) + past);
  }
  if (op.is(Trait::Attention)) {
    const size_t cache = op.type == "GroupQueryAttention" ? 3 : 6;
    const double past = in.size() > cache && in[cache] ? length(in[cache], -2) : 0;
    return 2 * elements(out) * (length(w ? w : x, w.rank() == 4 ? 2 : 1) + past);
  }
  if (op.is(Trait::Recurrent)) {
    return length(x, 0) * length(x, 1) * (elements(w) + (in.size() > 2 ? elements(in[2]) : 0));
  }
  return elements(out) * length(x, op.integer("transA") != 0 ? -2 : -1);
}

double flops_per_element(const Operation& op) {
  static const std::map<std::string_view, double> kHeavier{
      {"BatchNormalization", 2}, {"InstanceNormalization", 5},
      {"LayerNormalization", 7}, {"SkipLayerNormalization", 8},
      {"GroupNorm", 7},          {"Softmax", 5},
      {"LogSoftmax", 5},         {"Gelu", 5},
      {"BiasGelu", 6},           {"FastGelu", 8},
      {"QuickGelu", 4},          {"Sigmoid", 3}};
  if (op.type == "Resize" || op.type == "Upsample")
    return op.text("mode", "nearest") == "nearest" ? 0 : 8;
  const auto found = kHeavier.find(op.type);
  return found == kHeavier.end() ? 1 : found->second;
}

}  // namespace

Work count_work(const Operation& op, Views inputs, Views outputs) {
  const bool is_free = op.is(Trait::View) || op.is(Trait::ReadsShape) || op.is(Trait::ControlFlow);
  const auto result = std::ranges::find_if(
      outputs, [](const TensorView& output) { return static_cast<bool>(output); });
  if (is_free || result == outputs.end()) return {};
  if (op.is(Trait::Extracts)) return {0, 2 * bytes(outputs)};
  if (op.type == "EmbedLayerNormalization") return {9 * elements(*result), 4 * bytes(outputs)};

  const double moved = bytes(inputs) + bytes(outputs);
  if (op.is(Trait::Moves)) return {0, moved};
  if ((op.is(Trait::Convolution) || op.is(Trait::MatrixProduct)) && inputs.size() >= 2)
    return {2 * multiply_adds(op, inputs, *result), moved};
  if (op.is("STFT") || op.is("DFT")) return {fourier_flops(op, *result), moved};
  if (op.has("kernel_shape"))
    return {elements(*result) * static_cast<double>(element_count(op.integers("kernel_shape"))),
            moved};
  return {
      flops_per_element(op) * std::max(elements(*result), inputs.empty() ? 0 : elements(inputs[0])),
      moved};
}

}  // namespace ortdiag::graph
