// Doubles of the functions that wrap CUB.
#include "libraries/cub.hpp"

#include <algorithm>
#include <numeric>

#include "gpu.hpp"

namespace ortdiag::cuda {
namespace {

template <class T>
void sum_rows(T* data, int64_t count, int64_t length) {
  emulator::queue(emulator::Work::Kernel, [=] {
    for (T* row = data; row < data + count; row += length) std::partial_sum(row, row + length, row);
  });
}

}  // namespace

void sort_pairs(Device& /*device*/, KeyValues out, KeyValues in, int64_t count, int bits) {
  emulator::queue(emulator::Work::Kernel, [=] {
    std::vector<int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int64_t i) { return in.keys[i] << (64 - bits); });
    for (int64_t i = 0; i < count; ++i) {
      out.keys[i] = in.keys[order[i]];
      out.values[i] = in.values[order[i]];
    }
  });
}

void running_sums(Device& /*device*/, int64_t* data, int64_t count, int64_t length) {
  sum_rows(data, count, length);
}
void running_sums(Device& /*device*/, double* data, int64_t count, int64_t length) {
  sum_rows(data, count, length);
}

}  // namespace ortdiag::cuda
