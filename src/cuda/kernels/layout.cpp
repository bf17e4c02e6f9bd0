#include "layout.hpp"

#include <algorithm>

#include "ortdiag/core/error.hpp"

namespace ortdiag::cuda {

Layout Layout::collapsed() const {
  Layout result{{}, std::vector<Shape>(strides.size())};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    bool merges = !result.shape.empty();
    for (size_t i = 0; merges && i < strides.size(); ++i)
      merges = result.strides[i].back() == strides[i][axis] * shape[axis];
    if (!merges) {
      result.shape.push_back(1);
      for (Shape& operand : result.strides) operand.push_back(0);
    }
    result.shape.back() *= shape[axis];
    for (size_t i = 0; i < strides.size(); ++i) result.strides[i].back() = strides[i][axis];
  }
  if (result.shape.empty()) return {{1}, std::vector<Shape>(strides.size(), {1})};
  return result;
}

Layout Layout::coarsened(int64_t factor) const {
  Layout result = *this;
  result.shape.back() /= factor;
  for (Shape& operand : result.strides) operand.back() *= factor;
  return result;
}

Layout transposed_walk(Dims shape, Dims order) {
  const Shape strides = dense_strides(shape);
  Layout walk{{}, {Shape{}}};
  for (const int64_t axis : order) {
    walk.shape.push_back(shape[axis]);
    walk.strides[0].push_back(strides[axis]);
  }
  return walk.collapsed();
}

Shape broadcast_strides(Dims operand, Dims shape) {
  const auto misfit = [&] {
    return RunError(format_shape(operand) + " does not broadcast to " + format_shape(shape));
  };
  if (operand.size() > shape.size()) throw misfit();
  Shape strides(shape.size(), 0);
  int64_t step = 1;
  for (size_t from_end = 1; from_end <= operand.size(); ++from_end) {
    const int64_t length = operand[operand.size() - from_end];
    if (length == 1) continue;
    if (length != shape[shape.size() - from_end]) throw misfit();
    strides[shape.size() - from_end] = step;
    step *= length;
  }
  return strides;
}

}  // namespace ortdiag::cuda
