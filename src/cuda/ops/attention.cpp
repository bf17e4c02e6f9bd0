// The standard Attention operator, and ONNX Runtime's Attention and MultiHeadAttention.
#include <algorithm>

#include "kernels/attend.hpp"
#include "kernels/layout.hpp"
#include "kernels/movement.hpp"
#include "libraries/cublas.hpp"
#include "ops/heads.hpp"
#include "ops/registry.hpp"

namespace ortdiag::cuda {
namespace {

TensorView after_past(Call& call, const TensorView& past, const TensorView& current,
                      size_t output) {
  if (!past && !call.op.has_output(output)) return current;
  Shape shape = to_shape(current.shape);
  std::vector<TensorView> parts{current};
  if (past) {
    call.require(past.rank() == 4 && std::ranges::equal(past.shape, Shape{shape[0], shape[1],
                                                                          past.shape[2], shape[3]}),
                 "a past state that matches the new keys and values");
    shape[2] += past.shape[2];
    parts.insert(parts.begin(), past);
  }
  const TensorView present =
      call.op.has_output(output) ? call.output(output, shape) : call.scratch(current.dtype, shape);
  join(call.device, present, parts, 2);
  return present;
}

void standard_attention(Call& call) {
  const auto by_head = [&](size_t index, const char* heads) {
    const TensorView x = call.input(index);
    return x.rank() == 4
               ? x
               : split_heads(call, x, 0, x.rank() == 3 ? x.shape[2] : 0, call.op.integer(heads));
  };
  Attention job{.queries = by_head(0, "q_num_heads"),
                .keys = after_past(call, call.input(4), by_head(1, "kv_num_heads"), 1),
                .values = after_past(call, call.input(5), by_head(2, "kv_num_heads"), 2),
                .scale = call.op.real("scale", 0),
                .softcap = call.op.real("softcap", 0)};
  auto& mask = call.input(3).dtype == DType::Bool ? job.allowed : job.bias;
  mask = call.input(3);
  if (call.op.integer("is_causal") != 0)
    job.causal_offset = call.input(4) ? call.input(4).shape[2] : 0;
  attend_into_output(call, job, call.input(0).rank() == 3);
}

TensorView project(Call& call) {
  const TensorView x = call.input(0);
  const TensorView weights = call.input(1);
  const TensorView bias = call.input(2);
  call.require(x.rank() == 3 && weights.rank() == 2 && weights.shape[0] == x.shape[2],
               "weights that match the hidden size");
  const TensorView projected = call.scratch(x.dtype, {x.shape[0], x.shape[1], weights.shape[1]});
  if (bias)
    gather_strided(call.device, projected, bias.data, projected.shape,
                   broadcast_strides(bias.shape, projected.shape));
  multiply(call.device, {x.dtype,
                         projected.data,
                         {x.data},
                         {weights.data},
                         x.shape[0] * x.shape[1],
                         weights.shape[1],
                         x.shape[2],
                         1,
                         1,
                         bias ? 1.0F : 0.0F});
  return projected;
}

// The causal order and the key mask, as ONNX Runtime's own operators take them.
void attend_masked(Call& call, Attention job, const TensorView& mask) {
  const int64_t batch = job.queries.shape[0];
  job.scale = call.op.real("scale", 0);
  job.bias = call.input(5);
  job.penalty = call.op.real("mask_filter_value", -10000);
  if (call.op.integer("unidirectional") != 0)
    job.causal_offset = job.keys.shape[2] - job.queries.shape[2];

  Shape mask_shape;
  if (mask.rank() == 1) {
    call.require_support(mask.count() == batch || mask.count() == 2 * batch,
                         "a mask of cumulative lengths");
    job.key_ends = mask;
    if (mask.count() > batch) job.key_starts = {mask.dtype, mask.shape, mask.as<int32_t>() + batch};
  } else if (mask) {
    call.require_support(mask.rank() == 2 || mask.rank() == 3, "a mask of four axes");
    mask_shape = {mask.shape[0], 1, mask.rank() == 3 ? mask.shape[1] : 1, mask.shape.back()};
    job.allowed = {mask.dtype, mask_shape, mask.data};
  }
  attend_into_output(call, job, true);
}

void fused_attention(Call& call) {
  const TensorView projected = project(call);
  const int64_t heads = call.op.integer("num_heads");
  const Shape widths = call.op.integers("qkv_hidden_sizes", Shape(3, projected.shape[2] / 3));
  call.require(widths.size() == 3 && widths[0] + widths[1] + widths[2] == projected.shape[2],
               "weights for Q, K and V");
  attend_masked(call,
                {.queries = split_heads(call, projected, 0, widths[0], heads),
                 .keys = split_heads(call, projected, widths[0], widths[1], heads),
                 .values = split_heads(call, projected, widths[0] + widths[1], widths[2], heads)},
                call.input(3));
}

void multi_head_attention(Call& call) {
  call.require_support(call.input(0).rank() == 3, "packed queries, keys and values");
  const int64_t width = call.input(0).shape[2];
  // Keys and values that are split by heads have their bias already.
  const auto by_head = [&](int64_t index) {
    const TensorView x = call.input(index);
    if (x.rank() == 4) return x;
    return split_heads(call, x, 0, x.rank() == 3 ? x.shape[2] : 0, call.op.integer("num_heads"),
                       call.input(3), index * width);
  };
  attend_masked(call,
                {.queries = by_head(0),
                 .keys = after_past(call, call.input(6), by_head(1), 1),
                 .values = after_past(call, call.input(7), by_head(2), 2)},
                call.input(4));
}

}  // namespace

Registry attention_ops() {
  return {{"Attention", standard_attention},
          {"com.microsoft.Attention", fused_attention},
          {"com.microsoft.MultiHeadAttention", multi_head_attention}};
}

}  // namespace ortdiag::cuda
