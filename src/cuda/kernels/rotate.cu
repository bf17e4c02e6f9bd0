#include "indexer.cuh"
#include "indices.cuh"
#include "launch.cuh"
#include "rotate.hpp"

namespace ortdiag::cuda {
namespace {

template <class T>
struct Rotate {
  T* out;
  const T* in;
  const T* cosines;
  const T* sines;
  Indices positions;
  bool counts_on;  // From the one position that is given.
  Divisor head_size, tokens;
  Indexer<1> token_of_head;
  int64_t pairs;
  int64_t table_rows;
  bool interleaved;

  __device__ int64_t row_of(int64_t token) const {
    if (!counts_on) return positions ? positions.within(token, table_rows) : token;
    const int64_t row = positions[0] + tokens.divide(token).rest;
    return row < table_rows ? row : Indices::kOutOfRange;
  }

  __device__ void operator()(int64_t i) const {
    const auto [head, column] = head_size.divide(i);
    const int64_t row = row_of(token_of_head(head)[0]);
    if (column >= 2 * pairs || row < 0) {
      out[i] = in[i];
      return;
    }
    const bool second = interleaved ? column % 2 == 1 : column >= pairs;
    const int64_t entry = row * pairs + (interleaved ? column / 2 : column - (second ? pairs : 0));
    const int64_t distance = interleaved ? 1 : pairs;
    const float partner = second ? widen(in[i - distance]) : -widen(in[i + distance]);
    out[i] = static_cast<T>(widen(in[i]) * widen(cosines[entry]) + partner * widen(sines[entry]));
  }
};

}  // namespace

void rotate(Call& call, const Rotation& job) {
  const TensorView& x = job.in;
  const bool by_head = x.rank() == 4;
  call.require(by_head || (x.rank() == 3 && job.heads > 0 && x.shape[2] % job.heads == 0),
               "four axes, or three and num_heads");
  const int64_t heads = by_head ? x.shape[1] : job.heads;
  const int64_t size = by_head ? x.shape[3] : x.shape[2] / heads;
  const int64_t tokens = x.shape[by_head ? 2 : 1];
  const int64_t pairs = job.cosines.rank() >= 2 ? job.cosines.shape.back() : 0;
  const bool counts_on = job.positions && job.positions.count() == 1;
  call.require(
      pairs > 0 && 2 * pairs <= size && job.sines.count() == job.cosines.count() &&
          (counts_on || (job.positions ? job.positions.count() : job.cosines.count() / pairs) ==
                            x.shape[0] * tokens),
      "tables of half the rotated size, and a position for each token");

  const Layout heads_to_tokens = by_head ? Layout{{x.shape[0], heads, tokens}, {{tokens, 0, 1}}}
                                         : Layout{{x.shape[0] * tokens, heads}, {{1, 0}}};
  Halves::dispatch(x.dtype, [&]<class T>() {
    for_each(call.device, x.count(),
             Rotate<T>{job.out.as<T>(), x.as<T>(), job.cosines.as<T>(), job.sines.as<T>(),
                       Indices(job.positions), counts_on, Divisor(size), Divisor(tokens),
                       Indexer<1>(heads_to_tokens), pairs, job.cosines.shape[0], job.interleaved});
  });
}

}  // namespace ortdiag::cuda
