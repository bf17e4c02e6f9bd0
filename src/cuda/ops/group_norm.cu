// The fused GroupNorm, at any rank and with channels first or last: partial sums, one affine map
// per channel, apply. A group is split across blocks, so that a few large groups still fill the
// GPU. Statistics stay in float.
#include <algorithm>

#include "kernels/map.cuh"
#include "kernels/rows.cuh"
#include "ops/registry.hpp"

namespace ortdiag::cuda {
namespace {

struct Sizes {
  int64_t batch;
  int64_t channels;
  int64_t positions;
  int64_t group_channels;
  bool channels_last;
  int64_t chunks = 1;  // Into which the positions are cut.
  int64_t chunk_positions = 0;

  // Sums are taken about the group's first element, so that a large mean does not cancel the
  // variance.
  __device__ int64_t pivot(int64_t sample, int64_t channel) const {
    const int64_t first = channel - channel % group_channels;
    return sample * channels * positions + (channels_last ? first : first * positions);
  }
  __device__ int64_t partial(int64_t sample, int64_t channel, int64_t chunk) const {
    return (sample * channels + channel) * chunks + chunk;
  }
};

struct alignas(8) Moments {
  float sum;
  float squares;
  __device__ void add(float x) {
    sum += x;
    squares += x * x;
  }
  __device__ void add(const Moments& other) {
    sum += other.sum;
    squares += other.squares;
  }
};

// A block takes one chunk of one channel.
template <class T, int Width>
__global__ void __launch_bounds__(kBlock)
    sum_channels_first(Moments* partials, const T* x, Sizes sizes) {
  const int64_t plane = blockIdx.x / sizes.chunks;
  const int64_t begin = blockIdx.x % sizes.chunks * sizes.chunk_positions;
  const int64_t end = Smaller{}(begin + sizes.chunk_positions, sizes.positions);
  const float pivot = widen(x[sizes.pivot(plane / sizes.channels, plane % sizes.channels)]);
  Moments moments{};
#pragma unroll 4
  for (int64_t i = begin + int64_t{threadIdx.x} * Width; i < end;
       i += int64_t{blockDim.x} * Width) {
    const Pack<T, Width> pack = load<Width>(x + plane * sizes.positions + i);
#pragma unroll
    for (int lane = 0; lane < Width; ++lane) moments.add(widen(pack[lane]) - pivot);
  }
  moments = {team_reduce(moments.sum, Plus{}), team_reduce(moments.squares, Plus{})};
  if (threadIdx.x == 0) partials[blockIdx.x] = moments;
}

// A block takes one chunk of positions. threadIdx.x picks the channels and threadIdx.y the
// position.
template <class T, int Width>
__global__ void __launch_bounds__(kBlock)
    sum_channels_last(Moments* partials, const T* x, Sizes sizes) {
  __shared__ Moments shared[Width][kBlock];
  const int64_t sample = blockIdx.x / sizes.chunks;
  const int64_t chunk = blockIdx.x % sizes.chunks;
  const int64_t channel = (int64_t{blockIdx.y} * blockDim.x + threadIdx.x) * Width;
  const int64_t end = Smaller{}((chunk + 1) * sizes.chunk_positions, sizes.positions);

  Moments moments[Width]{};
  if (channel < sizes.channels) {
    float pivots[Width];
#pragma unroll
    for (int lane = 0; lane < Width; ++lane)
      pivots[lane] = widen(x[sizes.pivot(sample, channel + lane)]);
#pragma unroll 4
    for (int64_t position = chunk * sizes.chunk_positions + threadIdx.y; position < end;
         position += blockDim.y) {
      const Pack<T, Width> pack =
          load<Width>(x + (sample * sizes.positions + position) * sizes.channels + channel);
#pragma unroll
      for (int lane = 0; lane < Width; ++lane) moments[lane].add(widen(pack[lane]) - pivots[lane]);
    }
  }
#pragma unroll
  for (int lane = 0; lane < Width; ++lane)
    shared[lane][threadIdx.y * blockDim.x + threadIdx.x] = moments[lane];
  __syncthreads();
  for (unsigned lane = threadIdx.y; lane < Width && channel < sizes.channels; lane += blockDim.y) {
    Moments total{};
    for (unsigned row = 0; row < blockDim.y; ++row)
      total.add(shared[lane][row * blockDim.x + threadIdx.x]);
    partials[sizes.partial(sample, channel + lane, chunk)] = total;
  }
}

// A block takes one group of one sample.
template <class T>
__global__ void __launch_bounds__(kLargestTeam)
    make_affine(float* scales, float* shifts, const Moments* partials, const T* x,
                const float* gamma, const float* beta, float epsilon, Sizes sizes) {
  const int64_t first = blockIdx.x * sizes.group_channels;
  const int64_t channel = first % sizes.channels;
  Moments moments{};
#pragma unroll 4
  for (int64_t i = threadIdx.x; i < sizes.group_channels * sizes.chunks; i += blockDim.x) {
    moments.add(partials[first * sizes.chunks + i]);
  }
  const auto count = static_cast<float>(sizes.group_channels * sizes.positions);
  const float offset = team_reduce(moments.sum, Plus{}) / count;
  const float variance =
      Larger{}(team_reduce(moments.squares, Plus{}) / count - offset * offset, 0.0F);
  const float mean = widen(x[sizes.pivot(first / sizes.channels, channel)]) + offset;
  for (int64_t i = threadIdx.x; i < sizes.group_channels; i += blockDim.x) {
    const float scale = gamma[channel + i] / std::sqrt(variance + epsilon);
    scales[first + i] = scale;
    shifts[first + i] = beta[channel + i] - mean * scale;
  }
}

struct Apply {
  bool silu;
  __device__ float operator()(float x, float scale, float shift) const {
    const float y = x * scale + shift;
    return silu ? y * sigmoid(y) : y;
  }
};

template <class T, int Width>
Moments* sum_moments(Call& call, const T* x, Sizes& sizes) {
  constexpr int64_t kBlocksPerMultiprocessor = 8;
  const auto cut_positions = [&](int64_t blocks_per_chunk, int64_t granule) {
    const int64_t wanted =
        ceil_div(call.device.multiprocessors() * kBlocksPerMultiprocessor, blocks_per_chunk);
    sizes.chunk_positions = ceil_div(sizes.positions, wanted * granule) * granule;
    sizes.chunks = ceil_div(sizes.positions, sizes.chunk_positions);
    return call.scratch(DType::Float, {sizes.batch, sizes.channels, sizes.chunks, 2}).as<Moments>();
  };
  if (!sizes.channels_last) {
    const int64_t planes = sizes.batch * sizes.channels;
    const int64_t threads = sizes.positions / Width < kBlock ? kWarp : kBlock;
    Moments* partials = cut_positions(planes, 4 * threads * Width);
    launch(call.device, sum_channels_first<T, Width>, static_cast<unsigned>(planes * sizes.chunks),
           static_cast<unsigned>(threads), partials, x, sizes);
    return partials;
  }
  const unsigned tiles = blocks_for(sizes.channels / Width, 64);
  const unsigned across = blocks_for(sizes.channels / Width, tiles);
  const dim3 block(across, kBlock / across);
  Moments* partials = cut_positions(sizes.batch * tiles, int64_t{8} * block.y);
  launch(call.device, sum_channels_last<T, Width>,
         dim3(static_cast<unsigned>(sizes.batch * sizes.chunks), tiles), block, partials, x, sizes);
  return partials;
}

template <class T>
void normalize_groups(Call& call, const TensorView& y, const TensorView& x, Sizes sizes) {
  const bool packed =
      (sizes.channels_last ? sizes.channels : sizes.positions) % kLanes<T> == 0 && aligned(x.data);
  const auto sum = packed ? sum_moments<T, kLanes<T>> : sum_moments<T, 1>;
  const Moments* partials = sum(call, x.as<T>(), sizes);

  Shape per_channel(x.rank(), 1);
  per_channel[0] = sizes.batch;
  per_channel[sizes.channels_last ? x.rank() - 1 : 1] = sizes.channels;
  const TensorView scales = call.scratch(DType::Float, per_channel);
  const TensorView shifts = call.scratch(DType::Float, per_channel);
  launch(call.device, make_affine<T>,
         static_cast<unsigned>(sizes.batch * sizes.channels / sizes.group_channels), kLargestTeam,
         scales.as<float>(), shifts.as<float>(), partials, x.as<T>(), call.input(1).as<float>(),
         call.input(2).as<float>(), call.op.real("epsilon", 1e-5F), sizes);
  map_broadcast<T, T, float, float>(call.device, Apply{call.op.integer("activation") == 1}, y, x,
                                    scales, shifts);
}

void group_norm(Call& call) {
  const TensorView x = call.input(0);
  const bool channels_last = call.op.integer("channels_last", 1) != 0;
  const int64_t groups = call.op.integer("groups");
  call.require(x.rank() >= 2, "a batch and a channel axis");
  const int64_t channels = channels_last ? x.shape.back() : x.shape[1];
  call.require(groups > 0 && channels % groups == 0,
               "a number of groups that divides the channels");
  for (const size_t i : {1, 2}) {
    call.require(call.input(i).dtype == DType::Float && call.input(i).count() == channels,
                 "a float gamma and beta for each channel");
  }
  const TensorView y = call.output(0, x.shape);
  if (x.count() == 0) return;
  const Sizes sizes{x.shape[0], channels, x.count() / x.shape[0] / channels, channels / groups,
                    channels_last};
  Halves::dispatch(x.dtype, [&]<class T>() { normalize_groups<T>(call, y, x, sizes); });
}

}  // namespace

Registry group_norm_ops() { return {{"com.microsoft.GroupNorm", group_norm}}; }

}  // namespace ortdiag::cuda
