// cuDNN pools wherever it does in ONNX Runtime. Dilations, indices and averages with uneven padding
// take a kernel of its own there, and of ours here.
#include <algorithm>

#include "kernels/indexer.cuh"
#include "kernels/launch.cuh"
#include "libraries/cudnn_tensor.hpp"
#include "libraries/scalars.hpp"
#include "ops/registry.hpp"
#include "ops/window.hpp"

namespace ortdiag::cuda {
namespace {

using PoolingDescriptor = Owned<cudnnPoolingDescriptor_t, cudnnDestroyPoolingDescriptor>;

struct PoolAxis {
  Divisor outputs;
  int64_t inputs = 1, size = 1, stride = 1, dilation = 1, pad_before = 0, pad_after = 0;

  __device__ int64_t source(int64_t output, int64_t tap) const {
    return output * stride - pad_before + tap * dilation;
  }
  __device__ bool inside(int64_t at) const { return at >= 0 && at < inputs; }
  __device__ bool within_padding(int64_t at) const { return at < inputs + pad_after; }
};

template <class T>
struct Pool {
  T* out;
  int64_t* indices;
  const T* in;
  PoolAxis d, h, w;
  cudnnPoolingMode_t mode;
  bool column_major_indices;

  __device__ void operator()(int64_t i) const {
    const Quotient ox = w.outputs.divide(i);
    const Quotient oy = h.outputs.divide(ox.whole);
    const Quotient oz = d.outputs.divide(oy.whole);
    const int64_t plane = oz.whole * d.inputs * h.inputs * w.inputs;
    Wide<T> largest = kLowest<Wide<T>>;
    Wide<T> sum = 0;
    int64_t where = -1;
    int counted = 0;
    for (int64_t tap = 0; tap < d.size * h.size; ++tap) {
      const int64_t z = d.source(oz.rest, tap / h.size);
      const int64_t y = h.source(oy.rest, tap % h.size);
      for (int64_t column = 0; column < w.size; ++column) {
        const int64_t x = w.source(ox.rest, column);
        const bool inside = d.inside(z) && h.inside(y) && w.inside(x);
        const bool padded = d.within_padding(z) && h.within_padding(y) && w.within_padding(x);
        if (mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING ? padded : inside) ++counted;
        if (!inside) continue;
        const int64_t offset = (z * h.inputs + y) * w.inputs + x;
        const Wide<T> value = widen(in[plane + offset]);
        sum += value;
        if (value <= largest && where >= 0) continue;
        largest = value;
        where = plane + (column_major_indices ? (x * h.inputs + y) * d.inputs + z : offset);
      }
    }
    out[i] =
        static_cast<T>(mode == CUDNN_POOLING_MAX ? largest : sum / static_cast<Wide<T>>(counted));
    if (indices) indices[i] = where;
  }
};

struct Prepared {
  Window window;
  Shape output;
  cudnnPoolingMode_t mode;
  PoolingDescriptor pooling;  // Null if cuDNN cannot do it.
  TensorDescriptor x, y;
};

bool suits_cudnn(const Call& call, const Prepared& p) {
  const TensorView x = call.input(0);
  const Window& window = p.window;
  // cuDNN knows only the padding at the start. It follows the output's shape, and cuts each window
  // off at the input's end.
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    const int64_t pad = window.pads_before[axis];
    const int64_t padded_length = x.shape[axis + 2] + 2 * pad;
    if (window.dilations[axis] != 1 || padded_length < window.size[axis]) return false;
    if (p.mode != CUDNN_POOLING_MAX && pad != window.pads_after[axis]) return false;
    // Under ceil_mode the last window can pass the padding. cuDNN would count that part too, and
    // the CPU does not.
    const int64_t covered = (window.output[axis] - 1) * window.strides[axis] + window.size[axis];
    if (p.mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING && covered > padded_length)
      return false;
  }
  constexpr int64_t kLargestBatch = 65535;
  return !call.op.has_output(1) && x.shape[0] <= kLargestBatch && x.count() > 0 &&
         x.count() <= INT32_MAX;
}

Prepared prepare(const Call& call) {
  const TensorView x = call.input(0);
  call.require(x.rank() >= 3, "a batch, a channel and a spatial axis");
  const Dims spatial = x.shape.subspan(2);
  const cudnnPoolingMode_t average = call.op.integer("count_include_pad") != 0
                                         ? CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING
                                         : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING;
  Prepared p{sliding_window(call, spatial, call.op.integers("kernel_shape", to_shape(spatial))),
             {},
             call.op.type.ends_with("MaxPool") ? CUDNN_POOLING_MAX : average};
  p.output = p.window.output_shape(x.shape[0], x.shape[1]);
  if (!suits_cudnn(call, p)) return p;

  const size_t rank = std::max<size_t>(spatial.size(), 2);
  const auto ints = [&](const Shape& values, int filler) {
    std::vector<int> narrow = to_ints(values);
    narrow.resize(rank, filler);
    return narrow;
  };
  p.pooling =
      make_owned<PoolingDescriptor>("cudnnCreatePoolingDescriptor", cudnnCreatePoolingDescriptor);
  check(cudnnSetPoolingNdDescriptor(p.pooling.get(), p.mode, CUDNN_PROPAGATE_NAN,
                                    static_cast<int>(rank), ints(p.window.size, 1).data(),
                                    ints(p.window.pads_before, 0).data(),
                                    ints(p.window.strides, 1).data()),
        "cudnnSetPoolingNdDescriptor");
  p.x = tensor_descriptor(x.dtype, x.shape);
  p.y = tensor_descriptor(x.dtype, p.output);
  return p;
}

void pool(Call& call) {
  const TensorView x = call.input(0);
  const Prepared& p = call.plan(to_shape(x.shape), [&] { return prepare(call); });
  const TensorView y = call.output(0, p.output);
  if (p.pooling) {
    call.device.issued(
        "cudnnPoolingForward",
        cudnnPoolingForward(call.device.cudnn(), p.pooling.get(), Scalar(x.dtype, 1).get(),
                            p.x.get(), x.data, Scalar(x.dtype, 0).get(), p.y.get(), y.data));
    return;
  }
  const auto axis_from_end = [&](size_t back) -> PoolAxis {
    const Window& w = p.window;
    if (back >= w.size.size()) return {Divisor(1)};
    const size_t i = w.size.size() - 1 - back;
    return {Divisor(w.output[i]), x.shape[i + 2],   w.size[i],      w.strides[i],
            w.dilations[i],       w.pads_before[i], w.pads_after[i]};
  };
  auto* indices = call.optional_output(1, p.output).as<int64_t>();
  Floats::dispatch(x.dtype, [&]<class T>() {
    for_each(call.device, y.count(),
             Pool<T>{y.as<T>(), indices, x.as<T>(), axis_from_end(2), axis_from_end(1),
                     axis_from_end(0), p.mode, call.op.integer("storage_order") != 0});
  });
}

}  // namespace

Registry pooling_ops() {
  return {{"AveragePool", pool},
          {"GlobalAveragePool", pool},
          {"GlobalMaxPool", pool},
          {"MaxPool", pool}};
}

}  // namespace ortdiag::cuda
