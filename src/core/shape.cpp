#include "ortdiag/core/shape.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "ortdiag/core/error.hpp"

namespace ortdiag {

int64_t element_count(Dims dims) {
  // Leaves room for a size in bits.
  constexpr int64_t kLargest = int64_t{1} << 56;
  int64_t count = 1;
  bool is_empty = false;
  for (const int64_t dim : dims) {
    is_empty = is_empty || dim == 0;
    // An empty tensor's strides must not overflow either.
    if (dim < 0 || __builtin_mul_overflow(count, std::max<int64_t>(dim, 1), &count) ||
        count > kLargest) {
      throw InputError(
          fmt::format("no tensor can have the shape {}; use a smaller one", format_shape(dims)));
    }
  }
  return is_empty ? 0 : count;
}

Shape dense_strides(Dims dims) {
  Shape strides(dims.size(), 1);
  for (size_t axis = dims.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * dims[axis];
  return strides;
}

Shape broadcast(Dims a, Dims b) {
  if (a.size() < b.size()) std::swap(a, b);
  Shape result = to_shape(a);
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& dim = result[a.size() - b.size() + i];
    if (dim == 1) dim = b[i];
    if (b[i] != dim && b[i] != 1) {
      throw RunError(
          fmt::format("the shapes {} and {} do not broadcast", format_shape(a), format_shape(b)));
    }
  }
  return result;
}

size_t resolve_axis(int64_t axis, size_t rank) {
  const auto limit = static_cast<int64_t>(rank);
  if (axis < -limit || axis >= limit)
    throw RunError(fmt::format("axis {} does not exist at rank {}", axis, rank));
  return axis < 0 ? axis + limit : axis;
}

std::string format_shape(Dims dims) {
  return dims.empty() ? "scalar" : fmt::to_string(fmt::join(dims, "x"));
}

}  // namespace ortdiag
