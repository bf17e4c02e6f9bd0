// Operators on weights of 4 or 8 bits, in blocks that each have a scale and a zero point.
#include "kernels/indexer.cuh"
#include "kernels/indices.cuh"
#include "kernels/launch.cuh"
#include "kernels/layout.hpp"
#include "kernels/movement.hpp"
#include "libraries/cublas.hpp"
#include "ops/registry.hpp"

namespace ortdiag::cuda {
namespace {

// Each row is packed from its first byte's low bits on, and so are its zero points.
template <class T>
struct Blocks {
  const uint8_t* packed;
  const T* scales;
  const uint8_t* zero_points;
  int64_t bits, row_bytes, row_blocks;
  Divisor block_size;

  __device__ int unpack(const uint8_t* row, int64_t index) const {
    return (row[index * bits / 8] >> (index * bits % 8)) & ((1 << bits) - 1);
  }

  __device__ float read(int64_t row, int64_t column) const {
    const int64_t block = block_size.divide(column).whole;
    const int zero = zero_points ? unpack(zero_points + row * ((row_blocks * bits + 7) / 8), block)
                                 : 1 << (bits - 1);
    return static_cast<float>(unpack(packed + row * row_bytes, column) - zero) *
           widen(scales[row * row_blocks + block]);
  }
};

// The weights are at that input, and the scales and zero points at inputs 2 and 3.
template <class T>
Blocks<T> blocks_of(const Call& call, size_t input, int64_t rows, int64_t columns) {
  const TensorView packed = call.input(input);
  const TensorView zero_points = call.input(3);
  const int64_t bits = call.op.integer("bits", 4);
  const int64_t block_size = call.op.integer("block_size", 128);
  call.require(rows > 0 && columns > 0 && block_size > 0, "weights that are not empty");
  const int64_t row_blocks = ceil_div(columns, block_size);
  call.require(
      packed.count() / rows * 8 >= columns * bits && call.input(2).count() == rows * row_blocks &&
          (!zero_points || zero_points.count() == rows * ceil_div(row_blocks * bits, int64_t{8})),
      "a scale and a zero point for each block of the weights");
  return {packed.as<uint8_t>(),      call.input(2).as<T>(),
          zero_points.as<uint8_t>(), bits,
          packed.count() / rows,     row_blocks,
          Divisor(block_size)};
}

template <class T>
struct UnpackRows {
  T* out;
  Blocks<T> blocks;
  Indices chosen;  // If there are none, every row.
  int64_t rows;
  Divisor columns;

  __device__ void operator()(int64_t i) const {
    const auto [place, column] = columns.divide(i);
    const int64_t row = chosen ? chosen.within(place, rows) : place;
    out[i] = static_cast<T>(row < 0 ? 0.0F : blocks.read(row, column));
  }
};

template <class T>
struct MultiplyBlock {
  float* sums;
  const T* x;
  Blocks<T> blocks;
  Divisor row_blocks;
  int64_t columns;

  __device__ void operator()(int64_t i) const {
    const auto [row, block] = row_blocks.divide(i);
    const int64_t size = blocks.block_size.value();
    float sum = 0;
    for (int64_t column = block * size; column < (block + 1) * size && column < columns; ++column)
      sum += widen(x[column]) * blocks.read(row, column);
    sums[i] = sum;
  }
};

template <class T>
struct AddUpBlocks {
  T* out;
  const float* sums;
  const T* bias;
  int64_t row_blocks;

  __device__ void operator()(int64_t row) const {
    float sum = bias ? widen(bias[row]) : 0.0F;
    for (int64_t block = 0; block < row_blocks; ++block) sum += sums[row * row_blocks + block];
    out[row] = static_cast<T>(sum);
  }
};

// As in ONNX Runtime, one row of data reads the packed weights, and more rows unpack them for
// cuBLAS.
void multiply_packed(Call& call) {
  const TensorView x = call.input(0);
  const TensorView bias = call.input(5);
  const int64_t k = call.op.integer("K");
  const int64_t n = call.op.integer("N");
  call.require(x.rank() > 0 && x.shape.back() == k && (!bias || bias.count() == n),
               "K columns of data, and N of bias");
  Shape shape = to_shape(x.shape);
  shape.back() = n;
  const TensorView y = call.output(0, shape);
  if (y.count() == 0) return;
  Halves::dispatch(x.dtype, [&]<class T>() {
    const Blocks<T> blocks = blocks_of<T>(call, 1, n, k);
    if (y.count() == n) {
      const TensorView sums = call.scratch(DType::Float, {n, blocks.row_blocks});
      for_each(
          call.device, sums.count(),
          MultiplyBlock<T>{sums.as<float>(), x.as<T>(), blocks, Divisor(blocks.row_blocks), k});
      for_each(call.device, n,
               AddUpBlocks<T>{y.as<T>(), sums.as<float>(), bias.as<T>(), blocks.row_blocks});
      return;
    }
    const TensorView weights = call.scratch(x.dtype, {n, k});
    for_each(call.device, weights.count(),
             UnpackRows<T>{weights.as<T>(), blocks, Indices(TensorView()), n, Divisor(k)});
    if (bias)
      gather_strided(call.device, y, bias.data, y.shape, broadcast_strides(bias.shape, y.shape));
    multiply(call.device, {x.dtype,
                           y.data,
                           {x.data},
                           {weights.data, true},
                           y.count() / n,
                           n,
                           k,
                           1,
                           1,
                           bias ? 1.0F : 0.0F});
  });
}

void gather_packed(Call& call) {
  const TensorView table = call.input(0);
  call.require_support(table.rank() == 2, "a table of other than two axes");
  const int64_t columns = table.shape[1] * 8 / call.op.integer("bits", 4);
  Shape shape = to_shape(call.input(1).shape);
  shape.push_back(columns);
  const TensorView y = call.output(0, shape);
  Halves::dispatch(y.dtype, [&]<class T>() {
    for_each(call.device, y.count(),
             UnpackRows<T>{y.as<T>(), blocks_of<T>(call, 0, table.shape[0], columns),
                           Indices(call.input(1)), table.shape[0], Divisor(columns)});
  });
}

}  // namespace

Registry block_quantized_ops() {
  return {{"com.microsoft.MatMulNBits", multiply_packed},
          {"com.microsoft.GatherBlockQuantized", gather_packed}};
}

}  // namespace ortdiag::cuda
