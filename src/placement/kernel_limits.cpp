// The arguments that a CUDA kernel refuses only after its node was placed.
#include <fmt/format.h>

#include <algorithm>

#include "kernel_paths.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/graph/traits.hpp"

namespace ortdiag::placement {
namespace {

// The kernels take sizes and strides in arrays of this length.
constexpr int64_t kMostAxes = 8;
// CUDA's limit for the second and third dimensions of a grid.
constexpr int64_t kLargestBatch = 65'535;

struct Limit {
  // Its row in the table says which releases have it. It has none if it holds for all, or if it is
  // cuDNN's, which a mock cannot show.
  std::string_view path;
  std::string what;
  const char* remedy;
};
using Check = std::optional<Limit> (*)(const graph::Matcher&, const graph::Node&);

std::optional<int64_t> channels_of(const graph::Shapes& shapes, const graph::Node& node) {
  for (const size_t input : {1, 0}) {
    const std::optional<graph::Exprs>& shape = shapes.of(node.input(input)).shape;
    if (shape && !shape->empty() && shape->back().constant()) return shape->back().constant();
  }
  return std::nullopt;
}

// Empty if it is within the kernel's limits, as far as they can be checked.
std::string group_norm_misfit(const graph::Shapes& shapes, const graph::Node& node) {
  constexpr int64_t kMostChannelsPerGroup = 512;
  const std::optional<graph::Exprs>& shape = shapes.of(node.input(0)).shape;
  if (shape && shape->size() != 4)
    return fmt::format("takes only 4-D data, and gets {}-D", shape->size());
  if (node.op.integer("channels_last", 1) == 0) return "takes only channels_last=1";
  for (const size_t input : {1, 2}) {
    const DType dtype = shapes.of(node.input(input)).dtype;
    if (dtype != DType::Undefined && dtype != DType::Float)
      return fmt::format("takes gamma and beta only as float, and gets {}", name(dtype));
  }
  const std::optional<int64_t> channels = channels_of(shapes, node);
  const int64_t groups = node.op.integer("groups");
  if (!channels) return "";
  if (groups < 1 || *channels % groups != 0)
    return fmt::format("cannot divide {} into {}", counted(*channels, "channel"),
                       counted(groups, "group"));
  const int64_t per_group = *channels / groups;
  if (per_group % 2 == 0 && per_group <= kMostChannelsPerGroup) return "";
  return fmt::format("takes an even number of channels per group, {} at most, and gets {}",
                     kMostChannelsPerGroup, per_group);
}

std::optional<Limit> check_group_norm(const graph::Matcher& m, const graph::Node& node) {
  if (node.op.type != "GroupNorm" && node.op.type != "SkipGroupNorm") return std::nullopt;
  std::string misfit = group_norm_misfit(m.shapes, node);
  if (misfit.empty()) return std::nullopt;
  return Limit{"", std::move(misfit),
               "Bring the layer within that limit, or export it as PyTorch does, around an "
               "InstanceNormalization."};
}

bool needs_strides_to_broadcast(const graph::Matcher& m, const graph::Node& node) {
  return std::ranges::any_of(node.inputs, [&](const std::string& input) {
    const std::optional<graph::Exprs>& shape = m.shape(input);
    const bool is_scalar = shape && graph::product(*shape) == 1;
    return shape && !m.same_shape(input, node.output()) && !is_scalar;
  });
}

// Axes that stay next to each other count as one.
int64_t count_moved_axes(const graph::Matcher& m, const graph::Node& node) {
  const Shape order = graph::transpose_order(node.op, rank_of(m, node.input(0)));
  int64_t count = 1;
  for (size_t i = 1; i < order.size(); ++i) count += order[i] == order[i - 1] + 1 ? 0 : 1;
  return count;
}

std::optional<Limit> check_rank(const graph::Matcher& m, const graph::Node& node) {
  const int64_t rank = rank_of(m, node.output());
  if (rank <= kMostAxes) return std::nullopt;
  const Operation& op = node.op;
  std::string_view path;
  if (op.is(Trait::Elementwise) && needs_strides_to_broadcast(m, node)) path = "axes-broadcast";
  if (op.is("Transpose") && count_moved_axes(m, node) > kMostAxes) path = "axes-transpose";
  if (op.is("GatherElements") && !m.same_shape(node.input(0), node.input(1)))
    path = "axes-gather-elements";
  if (op.is("Pad")) path = "axes-pad";
  if (op.is("Tile")) path = "axes-tile";
  if (path.empty()) return std::nullopt;
  return Limit{
      path, fmt::format("takes at most {} axes, and gets {}", kMostAxes, rank),
      "Merge neighbouring axes with a Reshape before the node, and split them again after it."};
}

std::optional<Limit> check_batch(const graph::Matcher& m, const graph::Node& node) {
  const Operation& op = node.op;
  const bool is_attention = op.type == "Attention" || op.type == "MultiHeadAttention";
  // ONNX Runtime has a kernel of its own for a MaxPool that gives indices.
  const bool pools_by_cudnn = op.is(Trait::Pools) && node.output(1).empty();
  if (!is_attention && !pools_by_cudnn) return std::nullopt;
  const int64_t batch = size_at(m, node.input(0), 0).value_or(0);
  if (batch <= kLargestBatch) return std::nullopt;
  std::string what = fmt::format("takes a batch of at most {}, and gets {}", kLargestBatch, batch);
  if (is_attention) {
    return Limit{op.domain.empty() ? "attention-batch" : "contrib-attention-batch", what,
                 "Run it on a part of the batch at a time."};
  }
  return Limit{"", what + " (cuDNN's limit, as reported for release 1.23)",
               "Move rows from the batch to the channels with a Reshape. Windows that do not "
               "overlap can also be a Reshape and a ReduceMean or ReduceMax."};
}

std::optional<Limit> check_attention(const graph::Matcher& /*m*/, const graph::Node& node) {
  if (node.op.type == "GroupQueryAttention" && !node.input(10).empty()) {
    return Limit{
        "grouped-attention-bias", "refuses or ignores the input attention_bias",
        "Use MultiHeadAttention, which takes a bias, with the key and value heads repeated."};
  }
  const int64_t mode = node.op.integer("qk_matmul_output_mode");
  if (!node.op.is("Attention") || node.output(3).empty() || mode == 0) return std::nullopt;
  return Limit{"attention-scores-output",
               fmt::format("gives the scores only with qk_matmul_output_mode=0, and gets {}", mode),
               "Export without the attention weights as an output, or spell this layer out."};
}

std::optional<Limit> check_quantization(const graph::Matcher& m, const graph::Node& node) {
  const Operation& op = node.op;
  const bool is_blocked = op.integer("block_size") > 0;
  const char* by_channel =
      "Quantize by channel or by tensor. For weights in blocks, use MatMulNBits.";
  if (op.is("QuantizeLinear") && is_blocked && bits(m.dtype(node.output())) > 4)
    return Limit{"quantize-blocks", "quantizes by blocks only to 4 bits", by_channel};
  if (op.is("DequantizeLinear") && is_blocked && bits(m.dtype(node.input(0))) > 4)
    return Limit{"dequantize-blocks", "dequantizes by blocks only from 4 bits", by_channel};
  const auto is_vector = [&](size_t input) { return size_at(m, node.input(input), -1) > 1; };
  if (!op.is("MatMulInteger") || (!is_vector(2) && !is_vector(3))) return std::nullopt;
  return Limit{"zero-point-vector",
               "takes one zero point for a whole matrix, and gets one for each row or column",
               "Quantize by tensor (per_channel=False), or use the float16 model on a GPU."};
}

std::optional<Limit> check_layer(const graph::Matcher& m, const graph::Node& node) {
  const Operation& op = node.op;
  if (op.is("BatchNormalization") && op.integer("training_mode") != 0)
    return Limit{"batch-norm-training", "refuses training_mode=1",
                 "Call model.eval() before the export."};
  if (op.is(Trait::Recurrent) && op.integer("layout") != 0) {
    return Limit{"recurrent-batch-first", "refuses layout=1",
                 "Put the sequence axis first with a Transpose, and use layout=0."};
  }
  const DType dtype = m.dtype(node.input(0));
  const bool reduces = op.is("ScatterND") && op.text("reduction", "none") != "none";
  if (reduces && dtype != DType::Float && dtype != DType::Float16 && dtype != DType::Undefined) {
    return Limit{
        "scatter-reduction-type",
        fmt::format("takes a reduction only for float and float16, and gets {}", name(dtype)),
        "Cast the data and the updates to float around the node."};
  }
  if (op.is("GridSample") && op.opset < 20 && rank_of(m, node.input(0)) == 5)
    return Limit{"grid-sample-volume", "takes a volume only from opset 20 on",
                 "Export at opset 20 or later."};
  return std::nullopt;
}

}  // namespace

std::optional<BrokenLimit> find_broken_limit(const graph::Matcher& model, const graph::Node& node,
                                             const Release& release) {
  for (const Check check : {check_group_norm, check_rank, check_batch, check_attention,
                            check_quantization, check_layer}) {
    std::optional<Limit> limit = check(model, node);
    if (!limit) continue;
    if (limit->path.empty()) return BrokenLimit{std::move(limit->what), limit->remedy};
    const PathRecord* record = release.path(limit->path);
    if (record && record->state == PathRecord::State::Fails)
      return BrokenLimit{std::move(limit->what), limit->remedy, release.first_to_mend(limit->path)};
  }
  return std::nullopt;
}

}  // namespace ortdiag::placement
