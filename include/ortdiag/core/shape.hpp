#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace ortdiag {

using Shape = std::vector<int64_t>;
using Dims = std::span<const int64_t>;

// Throws InputError if the count is beyond any memory.
int64_t element_count(Dims dims);
// In elements, for a dense row-major tensor.
Shape dense_strides(Dims dims);
// The shape that both broadcast to, as in NumPy. Throws RunError if there is none.
Shape broadcast(Dims a, Dims b);
// Maps an axis in [-rank, rank) to [0, rank). Throws RunError for any other.
size_t resolve_axis(int64_t axis, size_t rank);
// "1x3x224x224", or "scalar".
std::string format_shape(Dims dims);

inline Shape to_shape(Dims dims) { return {dims.begin(), dims.end()}; }
constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace ortdiag
