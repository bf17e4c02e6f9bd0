// Network layers, with the contrib operators that follow the same rules.
#include <algorithm>

#include "ortdiag/graph/traits.hpp"
#include "rules.hpp"

namespace ortdiag::graph {
namespace {

Expr window_count(const Inference& n, const Expr& length, const Expr& kernel, size_t axis,
                  size_t axes) {
  const Operation& op = n.op;
  const int64_t stride = item(op.integers("strides", Shape(axes, 1)), axis);
  const Expr reach = (kernel - 1) * item(op.integers("dilations", Shape(axes, 1)), axis) + 1;
  const std::string auto_pad = op.text("auto_pad", "NOTSET");
  const Shape pads =
      auto_pad == "VALID" ? Shape(2 * axes, 0) : op.integers("pads", Shape(2 * axes, 0));
  const Expr padding = Expr(item(pads, axis)) + item(pads, axis + axes);
  if (op.type == "ConvTranspose") {
    if (const auto* given = op.find<Shape>("output_shape"))
      return item(*given, given->size() - axes + axis);
    if (auto_pad.starts_with("SAME"))
      return reach.least() >= static_cast<double>(stride) ? length * stride : Expr::unknown();
    return (length - 1) * stride + item(op.integers("output_padding", Shape(axes, 0)), axis) +
           reach - padding;
  }
  // ONNX Runtime's pooling departs from the standard where it pads a dilated window, or one that
  // does not fit.
  const bool is_pooling = op.is(Trait::Pools);
  if (auto_pad.starts_with("SAME"))
    return is_pooling && reach != kernel ? Expr::unknown() : ceil_div(length, stride);
  const Expr room = length + padding - reach;
  // In ceil mode, the last window must start inside the input.
  Expr count = op.integer("ceil_mode") == 0
                   ? floor_div(room, stride) + 1
                   : min(ceil_div(room, stride) + 1, ceil_div(length + pads[axis], stride));
  const bool is_exact =
      room.least() >= 0 || stride == 1 || (!is_pooling && n.facts.assumed().windows_fit);
  if (!is_pooling && is_exact) n.require_positive(count);
  if (is_exact) return count;
  if (room.constant()) return is_pooling ? Expr::unknown() : count;
  // Where the window does not fit, releases of ONNX Runtime round in different ways.
  uint64_t id = std::hash<std::string>()(op.type);
  for (const Expr& part : {room, count, Expr(stride)}) id = mix_hash(id, part.hash());
  return n.facts.size_near(count, id, is_pooling ? 0 : 1);
}

Exprs slide_window(const Inference& n, const Expr& channels, const Exprs& kernel,
                   bool channels_last = false) {
  Exprs shape{item(n.shape(), 0)};
  for (size_t axis = 0; axis < kernel.size(); ++axis)
    shape.push_back(window_count(n, item(n.shape(), axis + (channels_last ? 1 : 2)), kernel[axis],
                                 axis, kernel.size()));
  shape.insert(channels_last ? shape.end() : shape.begin() + 1, channels);
  return shape;
}

void convolution(Inference& n) {
  if (n.op.type == "ConvInteger") n.out().dtype = DType::Int32;
  if (n.op.type == "QLinearConv") n.out().dtype = n.in(7).dtype;
  const Exprs& weights = n.shape(n.op.type == "QLinearConv" ? 3 : 1);
  const Expr channels =
      n.op.type == "ConvTranspose" ? item(weights, 1) * n.op.integer("group", 1) : item(weights, 0);
  if (weights.size() < 3) return;
  // NhwcConv has its weights channels last too.
  const bool is_nhwc = n.op.type == "NhwcConv";
  const Exprs kernel(weights.begin() + (is_nhwc ? 1 : 2), weights.end() - (is_nhwc ? 1 : 0));
  n.out().shape = slide_window(n, channels, kernel, is_nhwc || n.op.integer("channels_last") != 0);
}

void pooling(Inference& n) {
  if (n.outputs.size() > 1) n.out(1).dtype = DType::Int64;
  const Shape kernel = n.op.integers("kernel_shape");
  for (Inferred& output : n.outputs)
    output.shape = slide_window(n, item(n.shape(), 1), {kernel.begin(), kernel.end()});
}

// Resize multiplies in float32.
Expr resized_length(const Inference& n, const Expr& length, double scale) {
  Expr usual = scaled_length(length, scale);
  if (length.constant() || holds_exactly(DType::Float, length, scale)) return usual;
  const uint64_t id = mix_hash(length.hash(), std::hash<double>()(scale));
  return n.facts.size_near(usual, id, std::clamp(usual.least(), 0.0, 1.0));
}

void resize(Inference& n) {
  Exprs shape = n.shape();
  n.out().shape = Exprs(shape.size(), Expr::unknown());
  if (n.op.text("keep_aspect_ratio_policy", "stretch") != "stretch") return;
  const auto axes = n.axes(n.inputs.size(), shape.size());
  const auto length = [&](size_t i) -> Expr& { return item(shape, axes ? item(*axes, i) : i); };
  if (n.has(3) && n.shape(3) != Exprs{0}) {
    const Exprs sizes = n.integers(3);
    for (size_t i = 0; i < sizes.size(); ++i) length(i) = sizes[i];
  } else if (const auto* fixed = n.op.find<std::vector<float>>("scales")) {
    for (size_t i = 0; i < fixed->size(); ++i)
      length(i) = resized_length(n, length(i), (*fixed)[i]);
  } else {
    const std::vector<Element>& scales = required(n.in(n.op.opset < 11 ? 1 : 2).elements);
    for (size_t i = 0; i < scales.size(); ++i)
      length(i) =
          scales[i].number() ? resized_length(n, length(i), *scales[i].number()) : Expr::unknown();
  }
  n.out().shape = std::move(shape);
}

Exprs matrix_operand(const Inference& n, size_t input, const char* transposed,
                     const char* batch_transposed) {
  Exprs shape = n.shape(input);
  if (shape.size() > 2 && n.op.integer(batch_transposed) != 0)
    std::rotate(shape.begin(), shape.begin() + 1, shape.end() - 1);
  if (shape.size() > 1 && n.op.integer(transposed) != 0)
    std::swap(shape.back(), shape[shape.size() - 2]);
  if (shape.empty()) throw NotInferable();
  return shape;
}

void matrix_product(Inference& n) {
  if (n.op.type == "MatMulInteger") n.out().dtype = DType::Int32;
  if (n.op.type == "MatMulIntegerToFloat") n.out().dtype = n.in(2).dtype;
  const Exprs a = matrix_operand(n, 0, "transA", "transBatchA");
  const Exprs b = matrix_operand(n, 1, "transB", "transBatchB");
  const auto batch = [](const Exprs& x) {
    return Exprs(x.begin(), x.end() - std::min<ptrdiff_t>(std::ssize(x), 2));
  };
  Exprs shape = broadcast_shapes(batch(a), batch(b));
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  n.out().shape = std::move(shape);
}

// ONNX's own inference does not broadcast here.
void einstein_sum(Inference& n) {
  std::map<char, Exprs> lengths;
  std::map<char, int> uses;
  size_t input = 0;
  for (const std::string& term : einsum_operands(n.op)) {
    const Exprs& shape = n.shape(input++);
    auto axis = shape.begin();
    for (const char label : term) {
      const int64_t count = label == '.' ? std::ssize(shape) + 1 - std::ssize(term) : 1;
      if (count < 0 || count > shape.end() - axis) throw NotInferable();
      lengths[label] = broadcast_shapes(lengths[label], {axis, axis + count});
      ++uses[label];
      axis += count;
    }
  }
  const std::optional<std::string> given = einsum_result(n.op);
  std::string result = given.value_or("");
  for (const auto& [label, count] : uses) {
    if (given || (label != '.' && count > 1)) continue;
    if (label >= 'A' && label <= 'Z')
      throw NotInferable();  // Runtimes differ in where capitals sort.
    result += label;
  }
  Exprs shape;
  for (const char label : result)
    shape.insert(shape.end(), lengths[label].begin(), lengths[label].end());
  n.out().shape = std::move(shape);
}

void top_k(Inference& n) {
  n.out(1).dtype = DType::Int64;
  Exprs shape = n.shape();
  item(shape, resolve_axis(n.op.integer("axis", -1), shape.size())) =
      n.has(1) ? item(n.integers(1), 0) : n.op.integer("k");
  n.out(0).shape = n.out(1).shape = shape;
}

void short_time_transform(Inference& n) {
  const Expr frame = n.has(3) ? item(n.integers(3), 0) : item(n.shape(2), 0);
  n.out().shape = {item(n.shape(), 0),
                   floor_div(item(n.shape(), 1) - frame, item(n.integers(1), 0)) + 1,
                   n.op.integer("onesided", 1) != 0 ? floor_div(frame, 2) + 1 : frame, 2};
}

// Its mean and deviation keep the normalized axes, at a size of 1.
void shape_row_statistics(Inference& n) {
  Exprs rows = n.shape();
  std::fill(
      rows.begin() + static_cast<ptrdiff_t>(resolve_axis(n.op.integer("axis", -1), rows.size())),
      rows.end(), 1);
  for (size_t i = 1; i < std::min<size_t>(n.outputs.size(), 3); ++i) n.out(i).shape = rows;
}

void normalization(Inference& n) {
  for (size_t i = 1; i < n.outputs.size(); ++i)
    n.out(i).dtype = n.op.is("BatchNormalization") ? n.in(3).dtype : DType::Float;
  if (n.op.type.starts_with("Skip") && n.outputs.size() > 3)
    n.out(3) = {.dtype = n.in(0).dtype, .shape = n.in(0).shape};
  // These take the scale's type. From opset 17 on, LayerNormalization has only one.
  if (n.op.is("RMSNormalization") || n.op.is("SimplifiedLayerNormalization") ||
      n.op.is("LayerNormalization"))
    n.out().dtype = n.in(1).dtype;
  same_shape(n);
  if (n.op.type.ends_with("LayerNormalization") && n.outputs.size() > 1) shape_row_statistics(n);
}

}  // namespace

void same_shape(Inference& n) { n.out().shape = n.in(0).shape; }

void add_layer_rules(Rules& rules) {
  const auto add = [&](const Rule& rule, std::initializer_list<const char*> types) {
    for (const char* type : types) rules[type] = rule;
  };
  add(normalization, {"BatchNormalization", "InstanceNormalization", "GroupNormalization",
                      "LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization",
                      "ms.SkipLayerNormalization", "ms.SkipSimplifiedLayerNormalization"});
  add(convolution, {"Conv", "ConvTranspose", "ConvInteger", "QLinearConv", "ms.QLinearConv",
                    "ms.FusedConv", "ms.NhwcConv"});
  add(pooling, {"MaxPool", "AveragePool", "LpPool"});
  add(resize, {"Resize", "Upsample"});
  add(matrix_product, {"MatMul", "Gemm", "MatMulInteger", "ms.FusedMatMul", "ms.FusedGemm",
                       "ms.GemmFastGelu", "ms.TransposeMatMul", "ms.FusedMatMulActivation",
                       "ms.MatMulIntegerToFloat", "ms.DynamicQuantizeMatMul"});
  rules.insert({{"TopK", top_k}, {"Einsum", einstein_sum}, {"STFT", short_time_transform}});
}

}  // namespace ortdiag::graph
