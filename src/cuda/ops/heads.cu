#include <array>
#include <cmath>

#include "kernels/map.cuh"
#include "kernels/movement.hpp"
#include "ops/heads.hpp"

namespace ortdiag::cuda {
namespace {

constexpr std::array<int64_t, 4> kSwapHeadsAndSequence{0, 2, 1, 3};

struct AddBias {
  __device__ float operator()(float x, float bias) const { return x + bias; }
};

}  // namespace

TensorView split_heads(Call& call, const TensorView& x, int64_t first, int64_t width, int64_t heads,
                       const TensorView& bias, int64_t bias_start) {
  call.require(x.rank() == 3 && heads > 0 && width % heads == 0,
               "a number of heads that divides the hidden size");
  const TensorView split = call.scratch(x.dtype, {x.shape[0], heads, x.shape[1], width / heads});
  gather_strided(call.device, split, x.as<char>() + first * x.element_bytes(), split.shape,
                 Shape{x.shape[1] * x.shape[2], width / heads, x.shape[2], 1});
  if (!bias) return split;
  call.require(bias_start + width <= bias.count(), "a bias for each column");
  const Shape by_head{heads, 1, width / heads};
  const TensorView part{bias.dtype, by_head, bias.as<char>() + bias_start * bias.element_bytes()};
  Halves::dispatch(x.dtype, [&]<class T>() {
    map_broadcast<T, T, T>(call.device, AddBias(), split, split, part);
  });
  return split;
}

void attend_into_output(Call& call, Attention job, bool merge_heads) {
  const Dims q = job.queries.shape;
  const Shape shape{q[0], q[1], q[2], job.values.shape[3]};
  if (job.scale == 0) job.scale = 1 / std::sqrt(static_cast<float>(q[3]));
  job.out = merge_heads ? call.scratch(job.queries.dtype, shape) : call.output(0, shape);
  attend(call, job);
  if (merge_heads)
    transpose(call.device, call.output(0, Shape{q[0], q[2], q[1] * shape[3]}), job.out,
              kSwapHeadsAndSequence);
}

}  // namespace ortdiag::cuda
