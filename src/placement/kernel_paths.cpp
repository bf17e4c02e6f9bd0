// The conditions are those in the source of ONNX Runtime's CUDA kernels.
#include "kernel_paths.hpp"

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "ortdiag/graph/traits.hpp"

namespace ortdiag::placement {
namespace {

using graph::Exprs;
using graph::Matcher;
using graph::Node;

// Concat and Split pass up to this many addresses as a kernel's argument, and upload more.
constexpr size_t kMostAddresses = 32;
// From here on, a loop over one axis in one thread takes longer than a launch.
constexpr int64_t kLongAxis = 256;

bool is_half_precision(DType dtype) { return is_floating(dtype) && bits(dtype) == 16; }

// The product of the sizes from one axis to before another.
graph::Expr size_between(const Exprs& shape, size_t first, size_t end) {
  return graph::product(Exprs(shape.begin() + static_cast<ptrdiff_t>(first),
                              shape.begin() + static_cast<ptrdiff_t>(end)));
}

std::optional<size_t> axis_of(const Matcher& m, const Node& node, int64_t usual) {
  const int64_t rank = rank_of(m, node.input(0));
  const int64_t axis = node.op.integer("axis", usual);
  if (axis < -rank || axis >= rank) return std::nullopt;
  return axis < 0 ? axis + rank : axis;
}

bool is_last_axis(const Matcher& m, const Node& node, int64_t usual) {
  const std::optional<size_t> axis = axis_of(m, node, usual);
  return !axis || std::cmp_equal(*axis + 1, rank_of(m, node.input(0)));
}

bool have_one_shape(const Matcher& m, const std::vector<std::string>& tensors) {
  return std::ranges::all_of(tensors, [&](const std::string& tensor) {
    return m.shape(tensor) == m.shape(tensors.front());
  });
}

bool keeps_element_count(const Matcher& m, const Node& node) {
  const std::optional<Exprs>& in = m.shape(node.input(0));
  const std::optional<Exprs>& out = m.shape(node.output());
  return in && out && graph::product(*in) == graph::product(*out);
}

KernelPath concat_path(const Matcher& m, const Node& node) {
  if (!have_one_shape(m, node.inputs)) return {"concat-uneven"};
  return node.inputs.size() > kMostAddresses ? KernelPath{"concat-many"} : KernelPath{};
}

KernelPath split_path(const Matcher& m, const Node& node) {
  if (node.outputs.size() == 3 && is_last_axis(m, node, 0)) return {"split-three"};
  if (!have_one_shape(m, node.outputs)) return {"split-uneven"};
  return node.outputs.size() > kMostAddresses ? KernelPath{"split-many"} : KernelPath{};
}

KernelPath expand_path(const Matcher& m, const Node& node) {
  return keeps_element_count(m, node) ? KernelPath{"expand-same-size"} : KernelPath{};
}

KernelPath scatter_slices_path(const Matcher& m, const Node& node) {
  const std::optional<Exprs>& data = m.shape(node.input(0));
  const int64_t indexed_axes = size_at(m, node.input(1), -1).value_or(-1);
  if (!data || indexed_axes < 0 || indexed_axes > std::ssize(*data)) return {"scatter"};
  const int64_t slice = size_between(*data, indexed_axes, data->size()).constant().value_or(0);
  if (slice < kLongAxis) return {"scatter"};
  return {.name = "scatter-slices", .slow = SlowKernel::ScatterSlices, .serial_length = slice};
}

KernelPath resize_path(const Matcher& m, const Node& node) {
  const std::optional<Exprs>& in = m.shape(node.input(0));
  const std::optional<Exprs>& out = m.shape(node.output());
  if (m.same_shape(node.input(0), node.output())) return {};
  if (!in || !out || in->size() != out->size() || node.op.text("mode", "nearest") != "nearest")
    return {"resize"};
  const auto first_resized = std::ranges::mismatch(*in, *out).in2;
  if (first_resized->needs_a_run()) return {"resize"};
  const bool crops = node.op.text("coordinate_transformation_mode", "") == "tf_crop_and_resize";
  const ptrdiff_t axes = out->end() - first_resized;
  if (axes <= 2 && !crops) return {"resize"};
  return {.name = axes == 3 && !crops ? "resize-nearest-3-axes" : "resize-nearest-any-axes",
          .slow = SlowKernel::NearestResize};
}

// Where the reduced axes lie, once those of size 1 are left out.
enum class ReducedAxes : uint8_t { First, Last, LongLast, Middle };

ReducedAxes locate_reduced_axes(const Matcher& m, const Node& node) {
  constexpr int64_t kShortestForSeveralBlocks = 2048;
  const std::optional<Exprs>& shape = m.shape(node.input(0));
  const std::optional<Shape> axes = m.list(node, "axes", 1);
  if (!shape || !axes) return ReducedAxes::Last;
  std::vector<bool> is_reduced;
  graph::Expr reduced_size = 1;
  for (int64_t axis = 0; axis < std::ssize(*shape); ++axis) {
    if ((*shape)[axis] == 1) continue;
    const auto names_it = [&](int64_t given) {
      return given == axis || given + std::ssize(*shape) == axis;
    };
    is_reduced.push_back(axes->empty() || std::ranges::any_of(*axes, names_it));
    if (is_reduced.back()) reduced_size = reduced_size * (*shape)[axis];
  }
  if (std::is_sorted(is_reduced.rbegin(), is_reduced.rend())) return ReducedAxes::First;
  if (!std::is_sorted(is_reduced.begin(), is_reduced.end())) return ReducedAxes::Middle;
  return reduced_size.constant() >= kShortestForSeveralBlocks ? ReducedAxes::LongLast
                                                              : ReducedAxes::Last;
}

KernelPath on_cudnn(std::string_view name) {
  return {.name = name, .slow = SlowKernel::CudnnReduction};
}

KernelPath reduction_path(const Matcher& m, const Node& node) {
  // In the order of ReducedAxes.
  static const std::unordered_map<std::string_view, std::array<std::string_view, 4>> kSums{
      {"ReduceSum", {"sum-first-axes", "sum-last-axes", "sum-long-last-axes", "sum-middle-axes"}},
      {"ReduceMean",
       {"mean-first-axes", "mean-last-axes", "mean-long-last-axes", "sum-middle-axes"}},
      {"ReduceSumSquare",
       {"squares-first-axes", "squares-last-axes", "squares-first-axes", "squares-middle-axes"}},
      {"ReduceLogSum",
       {"squares-first-axes", "squares-last-axes", "squares-first-axes", "log-sum"}}};
  if (keeps_element_count(m, node)) return {};
  if (!is_floating(m.dtype(node.input(0))))
    return on_cudnn(node.op.is("ReduceSum") ? "sum-integers" : "reduce-integers");
  if (node.op.is("ReduceLogSumExp")) return on_cudnn("log-sum-exp");
  const auto sum = kSums.find(node.op.type);
  if (sum == kSums.end()) return on_cudnn("reduce");
  return on_cudnn(sum->second.at(static_cast<size_t>(locate_reduced_axes(m, node))));
}

KernelPath arg_path(const Matcher& m, const Node& node) {
  return on_cudnn(is_last_axis(m, node, 0) ? "arg-last-axis" : "arg-inner-axis");
}

// Before opset 13, all the axes from `axis` on count as one.
KernelPath softmax_path(const Matcher& m, const Node& node) {
  return node.op.opset < 13 || is_last_axis(m, node, -1) ? KernelPath{}
                                                         : KernelPath{"softmax-inner-axis"};
}

KernelPath cumsum_path(const Matcher& m, const Node& node) {
  const std::optional<double> axis = m.number(node.input(1));
  const int64_t length =
      axis ? size_at(m, node.input(0), static_cast<int64_t>(*axis)).value_or(0) : 0;
  if (length < kLongAxis) return {};
  return {.name = is_floating(m.dtype(node.input(0))) ? "cumsum-long" : "cumsum-long-integers",
          .slow = SlowKernel::CumSum,
          .serial_length = length};
}

KernelPath variadic_path(const Matcher& m, const Node& node) {
  constexpr int64_t kMostInOneKernel = 8;
  const int64_t operands = std::ssize(node.inputs);
  if (operands <= 2) return {};
  if (have_one_shape(m, node.inputs))
    return {"pairwise", (operands - 2) / (kMostInOneKernel - 1) + 1};
  return {"pairwise", operands - 1};
}

KernelPath top_k_path(const Matcher& m, const Node& node) {
  constexpr int64_t kShortestRow = 1024;
  constexpr int64_t kLargestK = 256;
  const bool is_long = is_last_axis(m, node, -1) && size_at(m, node.input(0), -1) > kShortestRow;
  return is_long && size_at(m, node.output(), -1) <= kLargestK ? KernelPath{"top-k-long"}
                                                               : KernelPath{};
}

// cuBLAS steps through a batch by a stride, unless the operands broadcast.
KernelPath matmul_path(const Matcher& m, const Node& node) {
  const std::optional<Exprs>& a = m.shape(node.input(0));
  const std::optional<Exprs>& b = m.shape(node.input(1));
  if (!a || !b || b->size() < 3) return {};
  const graph::Expr left = size_between(*a, 0, std::max<size_t>(a->size(), 2) - 2);
  const graph::Expr right = size_between(*b, 0, b->size() - 2);
  const bool differ = left.constant() && right.constant() && left != right && right != 1;
  return differ ? KernelPath{"matmul-broadcast"} : KernelPath{};
}

bool has_one_row(const Matcher& m, const Node& node) {
  const std::optional<Exprs>& a = m.shape(node.input(0));
  return a && !a->empty() && size_between(*a, 0, a->size() - 1) == 1;
}

KernelPath einsum_path(const Matcher& /*m*/, const Node& node) {
  if (node.inputs.size() == 1) return {"einsum-1"};
  return {node.inputs.size() == 2 ? "einsum-2" : "einsum-3"};
}

KernelPath instance_norm_path(const Matcher& m, const Node& node) {
  const std::optional<Exprs>& shape = m.shape(node.input(0));
  KernelPath path{.name = "instance-norm-batch", .slow = SlowKernel::FewRows};
  if (size_at(m, node.input(0), 0).value_or(1) == 1)
    path.name = is_half_precision(m.dtype(node.input(0))) ? "instance-norm-half" : "instance-norm";
  if (shape && shape->size() > 2)
    path.serial_length = size_between(*shape, 2, shape->size()).constant().value_or(0);
  return path;
}

KernelPath layer_norm_path(const Matcher& m, const Node& node) {
  const std::optional<Exprs>& shape = m.shape(node.input(0));
  const std::optional<size_t> axis = axis_of(m, node, -1);
  if (!shape || !axis) return {};
  return {.slow = SlowKernel::FewRows,
          .serial_length = size_between(*shape, *axis, shape->size()).constant().value_or(0)};
}

KernelPath recurrent_path(const Matcher& /*m*/, const Node& node) {
  const std::string direction = node.op.text("direction", "forward");
  if (direction == "bidirectional") return {"recurrent-bidirectional"};
  return {direction == "reverse" ? "recurrent-reverse" : "recurrent-forward"};
}

KernelPath attention_path(const Matcher& m, const Node& node) {
  const bool is_half = is_half_precision(m.dtype(node.input(0)));
  if (node.op.type == "MultiHeadAttention") {
    // The fused kernels load 8 halves at a time.
    const int64_t width = size_at(m, node.output(), -1).value_or(0);
    const bool is_aligned = width % (8 * std::max<int64_t>(node.op.integer("num_heads"), 1)) == 0;
    return {is_half && is_aligned ? "multi-head-attention-half" : "multi-head-attention"};
  }
  if (!node.op.domain.empty())
    return {is_half ? "projected-attention-half" : "projected-attention"};
  if (m.dtype(node.input(3)) == DType::Bool)
    return {is_half ? "attention-mask-half" : "attention-mask"};
  if (rank_of(m, node.input(0)) == 3) return {is_half ? "attention-flat-half" : "attention-flat"};
  return {is_half ? "attention-half" : "attention"};
}

// The kernel goes through the classes of each image one by one.
KernelPath suppression_path(const Matcher& m, const Node& node) {
  const int64_t images = size_at(m, node.input(1), 0).value_or(1);
  const int64_t classes = size_at(m, node.input(1), 1).value_or(1);
  return {node.input(4).empty() ? "suppression" : "suppression-threshold", images * classes};
}

using Chooser = std::function<KernelPath(const Matcher&, const Node&)>;

Chooser always(std::string_view name) {
  return [name](const Matcher& /*m*/, const Node& /*node*/) { return KernelPath{name}; };
}

Chooser with_input(size_t index, std::string_view name, std::string_view otherwise = "one-kernel") {
  return [=](const Matcher& /*m*/, const Node& node) {
    return KernelPath{node.input(index).empty() ? otherwise : name};
  };
}

const std::unordered_map<std::string_view, Chooser>& choosers() {
  static const std::unordered_map<std::string_view, Chooser> kByType{
      {"ArgMax", arg_path},
      {"ArgMin", arg_path},
      {"Attention", attention_path},
      {"BatchNormalization",
       [](const Matcher& m, const Node& node) {
         return is_half_precision(m.dtype(node.input(1))) ? KernelPath{"batch-norm-half"}
                                                          : KernelPath{};
       }},
      {"Compress", always("compress")},
      {"Concat", concat_path},
      {"Conv", with_input(2, "convolution-bias")},
      {"ConvTranspose", with_input(2, "convolution-bias")},
      {"CumSum", cumsum_path},
      {"DeformConv", always("deformable-convolution")},
      {"Einsum", einsum_path},
      {"EmbedLayerNormalization", always("embed-layer-norm")},
      {"Expand", expand_path},
      {"FusedMatMul", matmul_path},
      {"GRU", recurrent_path},
      {"GatherND", always("gather-nd")},
      {"Gemm", with_input(2, "gemm-bias")},
      {"GroupNorm", always("group-norm")},
      {"GroupQueryAttention", with_input(10, "grouped-attention-bias", "grouped-attention")},
      {"InstanceNormalization", instance_norm_path},
      {"Inverse", always("inverse")},
      {"LSTM", recurrent_path},
      {"LayerNormalization", layer_norm_path},
      {"LogSoftmax", softmax_path},
      {"MatMul", matmul_path},
      {"MatMulBnb4",
       [](const Matcher& m, const Node& node) {
         return KernelPath{.name = has_one_row(m, node) ? "matmul-bnb4-row" : "matmul-bnb4",
                           .slow = SlowKernel::Bnb4};
       }},
      {"MatMulInteger", with_input(2, "matmul-integer-zero-points", "matmul-integer")},
      {"MatMulNBits",
       [](const Matcher& m, const Node& node) {
         return KernelPath{has_one_row(m, node) ? "matmul-packed-row" : "matmul-packed-rows"};
       }},
      {"Max", variadic_path},
      {"Min", variadic_path},
      {"MultiHeadAttention", attention_path},
      {"NonMaxSuppression", suppression_path},
      {"NonZero", always("non-zero")},
      {"OneHot", always("one-hot")},
      {"RNN", recurrent_path},
      {"Resize", resize_path},
      {"Scatter", always("scatter")},
      {"ScatterElements", always("scatter")},
      {"ScatterND", scatter_slices_path},
      {"SkipGroupNorm", always("group-norm")},
      {"Softmax", softmax_path},
      {"Split", split_path},
      {"Sum", variadic_path},
      {"TensorScatter", always("scatter")},
      {"TopK", top_k_path}};
  return kByType;
}

bool gives_no_element(const Matcher& m, const Node& node) {
  return std::ranges::all_of(node.outputs, [&](const std::string& output) {
    const std::optional<Exprs>& shape = m.shape(output);
    return output.empty() || (shape && std::ranges::count(*shape, 0) > 0);
  });
}

}  // namespace

int64_t rank_of(const Matcher& model, const std::string& tensor) {
  const std::optional<Exprs>& shape = model.shape(tensor);
  return shape ? std::ssize(*shape) : 0;
}

std::optional<int64_t> size_at(const Matcher& model, const std::string& tensor, int64_t axis) {
  const std::optional<Exprs>& shape = model.shape(tensor);
  if (!shape || axis < -std::ssize(*shape) || axis >= std::ssize(*shape)) return std::nullopt;
  return (*shape)[resolve_axis(axis, shape->size())].constant();
}

KernelPath choose_path(const Matcher& model, const Node& node) {
  const Operation& op = node.op;
  if (op.is(Trait::ReadsShape) || gives_no_element(model, node)) return {"no-kernel"};
  // A graph's output has memory of its own.
  if (op.is(Trait::View))
    return {model.graph.is_output(node.output()) ? "view-as-output" : "no-kernel"};
  if (op.is(Trait::Reduces)) return reduction_path(model, node);
  const auto chooser = choosers().find(op.type);
  return chooser == choosers().end() ? KernelPath{} : chooser->second(model, node);
}

}  // namespace ortdiag::placement
