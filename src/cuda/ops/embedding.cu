// Operators that give tokens their position: rotary embeddings, and BERT's fused embedding layer.
#include <algorithm>

#include "kernels/indexer.cuh"
#include "kernels/indices.cuh"
#include "kernels/launch.cuh"
#include "kernels/normalize.hpp"
#include "kernels/reduce.hpp"
#include "kernels/rotate.hpp"
#include "ops/registry.hpp"

namespace ortdiag::cuda {
namespace {

void rotary_embedding(Call& call) {
  const TensorView x = call.input(0);
  rotate(call, {call.output(0, x.shape), x, call.op.integer("num_heads"), call.input(1),
                call.input(2), call.input(3), call.op.integer("interleaved") != 0});
}

// Without num_heads, a head is as wide as the tables imply.
void contrib_rotary_embedding(Call& call) {
  const TensorView x = call.input(0);
  const TensorView cosines = call.input(2);
  call.require(x.rank() >= 3 && cosines.rank() == 2 && cosines.shape[1] > 0,
               "three or four axes, and tables of two");
  const int64_t given = call.op.integer("num_heads");
  const int64_t heads = given > 0 ? given : x.shape[2] / (2 * cosines.shape[1]);
  rotate(call, {call.output(0, x.shape), x, heads, cosines, call.input(3), call.input(1),
                call.op.integer("interleaved") != 0});
}

template <class T>
struct Table {
  const T* rows;
  int64_t length;
  Indices ids;  // If there are none, a token's own position is its id.
  Divisor id_count;

  __device__ float read(int64_t token, int64_t column, int64_t width) const {
    if (!rows) return 0;
    const int64_t entry = id_count.divide(token).rest;
    const int64_t row = ids ? ids.within(entry, length) : entry;
    return row < 0 ? 0 : widen(rows[row * width + column]);
  }
};

template <class T>
struct SumEmbeddings {
  T* out;
  Table<T> words, positions, segments;
  Divisor width;
  __device__ void operator()(int64_t i) const {
    const auto [token, column] = width.divide(i);
    const int64_t n = width.value();
    out[i] = static_cast<T>(words.read(token, column, n) + positions.read(token, column, n) +
                            segments.read(token, column, n));
  }
};

void embed_layer_norm(Call& call) {
  const TensorView ids = call.input(0);
  const int64_t width = call.input(5).count();
  call.require(ids.rank() == 2 && call.input(6).count() == width,
               "ids of batch x sequence, and a shift for each scale");
  const Shape shape{ids.shape[0], ids.shape[1], width};
  const TensorView y = call.output(0, shape);
  const TensorView sum = call.op.has_output(2) ? call.output(2, shape) : y;

  Halves::dispatch(y.dtype, [&]<class T>() {
    const auto table = [&](size_t rows_input, size_t ids_input) {
      const TensorView rows = call.input(rows_input);
      const TensorView its_ids = call.input(ids_input);
      call.require(!rows || (rows.rank() == 2 && rows.shape[1] == width &&
                             (its_ids || ids.shape[1] <= rows.shape[0])),
                   "tables as wide as the scale, with a row for each position");
      return Table<T>{rows.as<T>(), rows ? rows.shape[0] : 0, Indices(its_ids),
                      Divisor(its_ids ? its_ids.count() : ids.shape[1])};
    };
    for_each(call.device, y.count(),
             SumEmbeddings<T>{sum.as<T>(), table(2, 0), table(3, 8), table(4, 1), Divisor(width)});
  });
  normalize_rows(call.device,
                 {y, sum, call.input(5), call.input(6), width, call.op.real("epsilon", 1e-12F)});

  const TensorView lengths = call.optional_output(1, ids.shape.first(1));
  const TensorView mask = call.input(7);
  if (lengths && mask) {
    call.require(std::ranges::equal(mask.shape, ids.shape), "a mask of the ids' shape");
    reduce(call, lengths, mask, AxisSplit(mask.shape, 1), {});
  } else {
    call.device.zero(lengths.data, lengths.bytes());
  }
}

}  // namespace

Registry embedding_ops() {
  return {{"RotaryEmbedding", rotary_embedding},
          {"com.microsoft.RotaryEmbedding", contrib_rotary_embedding},
          {"com.microsoft.EmbedLayerNormalization", embed_layer_norm}};
}

}  // namespace ortdiag::cuda
