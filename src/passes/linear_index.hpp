// Integer tensors whose elements follow from their position, as Range and its broadcasts do.
#pragma once
#include "patch.hpp"

namespace ortdiag::passes {

// The element at an index is offset + the sum of each step times the index along its axis.
struct LinearIndex {
  Expr offset;
  Exprs steps;  // One for each axis, and 0 where its size is 1.

  bool is_constant() const;
  // Whether it is simply the index along that axis of the shape.
  bool counts_along(size_t axis, const Exprs& shape) const;
  bool operator==(const LinearIndex&) const = default;

  static LinearIndex along(size_t axis, const Exprs& shape);
  friend LinearIndex operator+(LinearIndex a, const LinearIndex& b);
  friend LinearIndex operator*(LinearIndex a, const Expr& factor);
};

// Each is empty unless the shapes prove that the elements keep their places.
std::optional<LinearIndex> after_broadcast(const LinearIndex& index, const Exprs& from,
                                           const Exprs& to);
// For a change of shape that only adds or drops axes of size 1.
std::optional<LinearIndex> after_view(const LinearIndex& index, const Exprs& from, const Exprs& to);

std::optional<LinearIndex> find_linear_index(const graph::Matcher& m, const std::string& tensor);
// For the indices of a GatherND or ScatterND: one for each place of the last axis, over the other
// axes.
std::optional<std::vector<LinearIndex>> find_coordinates(const graph::Matcher& m,
                                                         const std::string& indices);

}  // namespace ortdiag::passes
