#include "kernels/cubic.cuh"
#include "kernels/indexer.cuh"
#include "kernels/launch.cuh"
#include "ops/registry.hpp"

namespace ortdiag::cuda {
namespace {

enum class Padding : uint8_t { Zeros, Border, Reflection };

// The input positions that one coordinate reads along one axis.
template <int Count>
struct Taps {
  int at[Count];
  float weight[Count];
};

template <int Count>
struct Sample {
  float* out;
  const float* in;
  const float* grid;
  Divisor points;
  Divisor channels;
  int lengths[3];  // Width, height and depth: the order of a grid entry.
  int axes;
  Padding padding;
  bool align_corners;

  __device__ float reflected(float x, int length) const {
    const float low = align_corners ? 0 : -0.5F;
    const float span = static_cast<float>(align_corners ? length - 1 : length);
    return span == 0 ? 0 : low + span - std::abs(std::fmod(std::abs(x - low), 2 * span) - span);
  }

  __device__ Taps<Count> taps(float coordinate, int length) const {
    const auto size = static_cast<float>(length);
    const float x =
        align_corners ? (coordinate + 1) / 2 * (size - 1) : ((coordinate + 1) * size - 1) / 2;
    constexpr int kBefore = (Count - 1) / 2;
    const float first = Count == 1 ? std::rint(x) : std::floor(x) - kBefore;
    Taps<Count> result;
    for (int k = 0; k < Count; ++k) {
      float tap = first + static_cast<float>(k);
      const float distance = std::abs(tap - x);
      result.weight[k] =
          Count == 1 ? 1 : (Count == 2 ? 1 - distance : cubic_weight(distance, -0.75F));
      if (padding == Padding::Reflection) tap = reflected(tap, length);
      if (padding == Padding::Zeros && !(tap >= 0 && tap < size)) result.weight[k] = 0;
      result.at[k] = static_cast<int>(std::fmin(std::fmax(tap, 0.0F), size - 1));
    }
    return result;
  }

  __device__ void operator()(int64_t i) const {
    const Quotient point = points.divide(i);
    const float* entry =
        grid + (channels.divide(point.whole).whole * points.value() + point.rest) * axes;
    const float* volume = in + point.whole * lengths[0] * lengths[1] * lengths[2];
    const Taps<Count> xs = taps(entry[0], lengths[0]);
    const Taps<Count> ys = taps(entry[1], lengths[1]);
    const Taps<Count> zs = axes == 3 ? taps(entry[2], lengths[2]) : Taps<Count>{{0}, {1}};
    float sum = 0;
#pragma unroll
    for (int z = 0; z < Count; ++z) {
      if (zs.weight[z] == 0) continue;
#pragma unroll
      for (int y = 0; y < Count; ++y) {
        const float* row = volume + (int64_t{zs.at[z]} * lengths[1] + ys.at[y]) * lengths[0];
#pragma unroll
        for (int x = 0; x < Count; ++x)
          sum += zs.weight[z] * ys.weight[y] * xs.weight[x] * row[xs.at[x]];
      }
    }
    out[i] = sum;
  }
};

template <int Count>
void sample_with(Call& call) {
  const TensorView x = call.input(0);
  const TensorView grid = call.input(1);
  const size_t axes = x.rank() - 2;
  call.require((axes == 2 || axes == 3) && grid.rank() == x.rank() && grid.shape[0] == x.shape[0] &&
                   std::cmp_equal(grid.shape.back(), axes) && element_count(x.shape.subspan(2)) > 0,
               "an image or a volume, and a grid of the same batch and rank");
  const Dims points = grid.shape.subspan(1, axes);
  Shape shape{x.shape[0], x.shape[1]};
  shape.insert(shape.end(), points.begin(), points.end());
  const TensorView y = call.output(0, shape);

  const std::string padding = call.op.text("padding_mode", "zeros");
  const auto length = [&](size_t i) {
    return i < axes ? static_cast<int>(x.shape[x.rank() - 1 - i]) : 1;
  };
  for_each(call.device, y.count(),
           Sample<Count>{y.as<float>(),
                         x.as<float>(),
                         grid.as<float>(),
                         Divisor(element_count(points)),
                         Divisor(x.shape[1]),
                         {length(0), length(1), length(2)},
                         static_cast<int>(axes),
                         padding == "zeros"
                             ? Padding::Zeros
                             : (padding == "border" ? Padding::Border : Padding::Reflection),
                         call.op.integer("align_corners") != 0});
}

void grid_sample(Call& call) {
  const std::string mode = call.op.text("mode", "linear");
  if (mode == "nearest") return sample_with<1>(call);
  if (mode.ends_with("cubic")) return sample_with<4>(call);
  sample_with<2>(call);
}

}  // namespace

Registry grid_sample_ops() { return {{"GridSample", grid_sample}}; }

}  // namespace ortdiag::cuda
