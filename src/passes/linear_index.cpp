#include "linear_index.hpp"

#include <algorithm>

namespace ortdiag::passes {
namespace {

// The part of a constant that starts at `first`, and takes every `stride`th element, laid out in
// that shape.
std::optional<LinearIndex> fit_constant(const Shape& values, const Shape& shape, size_t first,
                                        size_t stride) {
  const int64_t count = element_count(shape);
  if (count == 0) return std::nullopt;
  const Shape strides = dense_strides(shape);
  // Larger numbers could overflow, and are no indices.
  const auto is_huge = [](int64_t value) { return value > INT32_MAX || value < INT32_MIN; };
  if (std::ranges::any_of(values, is_huge)) return std::nullopt;
  const auto at = [&](int64_t position) { return values[first + position * stride]; };
  Shape steps(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis)
    steps[axis] = shape[axis] > 1 ? at(strides[axis]) - at(0) : 0;
  for (int64_t position = 0; position < count; ++position) {
    int64_t expected = at(0);
    for (size_t axis = 0; axis < shape.size(); ++axis)
      expected += position / strides[axis] % shape[axis] * steps[axis];
    if (at(position) != expected) return std::nullopt;
  }
  return LinearIndex{at(0), {steps.begin(), steps.end()}};
}

bool holds_indices(DType dtype) { return dtype == DType::Int64 || dtype == DType::Int32; }

class IndexFinder {
 public:
  explicit IndexFinder(const graph::Matcher& m) : m_(m) {}

  std::optional<LinearIndex> find(const std::string& tensor) {
    const std::optional<Exprs>& shape = m_.shape(tensor);
    if (!shape || !holds_indices(m_.dtype(tensor)) || --budget_ < 0) return std::nullopt;
    const std::optional<Exprs> elements = m_.shapes.of(tensor).integers();
    if (elements && elements->size() == 1 && elements->front().is_known())
      return LinearIndex{elements->front(), Exprs(shape->size(), 0)};
    if (const Tensor* constant = m_.constant(tensor))
      return fit_constant(integers(constant->view()), constant->shape, 0, 1);
    const std::optional<NodeId> producer = m_.graph.producer(tensor);
    return producer ? follow(m_.graph.node(*producer), *shape) : std::nullopt;
  }

 private:
  std::optional<LinearIndex> follow(const Node& node, const Exprs& shape) {
    const Operation& op = node.op;
    if (op.is("Expand") || op.is("Cast")) return operand(node, 0, shape);
    if (op.is("Add") || op.is("Sub") || op.is("Mul")) return combine(node, shape);
    if (!op.is("Range") && !op.is("Slice") && !op.is(Trait::View)) return std::nullopt;
    const std::optional<LinearIndex> first = find(node.input(0));
    if (!first) return std::nullopt;
    if (op.is("Slice")) return slice(node, *first, shape);
    if (op.is(Trait::View)) return after_view(*first, *m_.shape(node.input(0)), shape);
    const std::optional<LinearIndex> step = find(node.input(2));
    if (!step || shape.size() != 1) return std::nullopt;
    return LinearIndex{first->offset, {shape[0] == 1 ? 0 : step->offset}};
  }

  std::optional<LinearIndex> operand(const Node& node, size_t input, const Exprs& shape) {
    const std::optional<LinearIndex> index = find(node.input(input));
    return index ? after_broadcast(*index, *m_.shape(node.input(input)), shape) : std::nullopt;
  }

  std::optional<LinearIndex> combine(const Node& node, const Exprs& shape) {
    const std::optional<LinearIndex> a = operand(node, 0, shape);
    const std::optional<LinearIndex> b = a ? operand(node, 1, shape) : std::nullopt;
    if (!b) return std::nullopt;
    if (node.op.is("Add")) return *a + *b;
    if (node.op.is("Sub")) return *a + *b * -1;
    if (b->is_constant()) return *a * b->offset;
    return a->is_constant() ? std::optional(*b * a->offset) : std::nullopt;
  }

  // Only from the start of each axis, which needs no clamping.
  std::optional<LinearIndex> slice(const Node& node, LinearIndex index, const Exprs& shape) const {
    const std::optional<Shape> starts = m_.list(node, "starts", 1);
    const std::optional<Shape> steps = m_.list(node, "steps", 4);
    if (!starts || !steps || std::ranges::count(*starts, 0) != std::ssize(*starts) ||
        std::ranges::count(*steps, 1) != std::ssize(*steps))
      return std::nullopt;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) index.steps.at(axis) = 0;
    }
    return index;
  }

  const graph::Matcher& m_;
  int budget_ = 100;  // Of tensors. A longer way is no exporter's.
};

}  // namespace

bool LinearIndex::is_constant() const {
  return std::ranges::count(steps, Expr(0)) == std::ssize(steps);
}

bool LinearIndex::counts_along(size_t axis, const Exprs& shape) const {
  return *this == along(axis, shape);
}

LinearIndex LinearIndex::along(size_t axis, const Exprs& shape) {
  LinearIndex index{0, Exprs(shape.size(), 0)};
  if (shape.at(axis) != 1) index.steps[axis] = 1;
  return index;
}

LinearIndex operator+(LinearIndex a, const LinearIndex& b) {
  a.offset = a.offset + b.offset;
  for (size_t axis = 0; axis < a.steps.size(); ++axis)
    a.steps[axis] = a.steps[axis] + b.steps.at(axis);
  return a;
}

LinearIndex operator*(LinearIndex a, const Expr& factor) {
  a.offset = a.offset * factor;
  for (Expr& step : a.steps) step = step * factor;
  return a;
}

std::optional<LinearIndex> after_broadcast(const LinearIndex& index, const Exprs& from,
                                           const Exprs& to) {
  if (from.size() > to.size()) return std::nullopt;
  LinearIndex result{index.offset, Exprs(to.size(), 0)};
  const size_t added = to.size() - from.size();
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (index.steps[axis] == 0) continue;
    // An open size may be 1, and then every place would repeat the first element.
    if (from[axis] != to[added + axis]) return std::nullopt;
    result.steps[added + axis] = index.steps[axis];
  }
  return result;
}

std::optional<LinearIndex> after_view(const LinearIndex& index, const Exprs& from,
                                      const Exprs& to) {
  LinearIndex result{index.offset, Exprs(to.size(), 0)};
  size_t source = 0;
  const auto skip_ones = [&] {
    while (source < from.size() && from[source] == 1) ++source;
  };
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (to[axis] == 1) continue;
    skip_ones();
    if (source == from.size() || from[source] != to[axis]) return std::nullopt;
    result.steps[axis] = index.steps[source++];
  }
  skip_ones();
  return source == from.size() ? std::optional(result) : std::nullopt;
}

std::optional<LinearIndex> find_linear_index(const graph::Matcher& m, const std::string& tensor) {
  return IndexFinder(m).find(tensor);
}

std::optional<std::vector<LinearIndex>> find_coordinates(const graph::Matcher& m,
                                                         const std::string& indices) {
  const std::optional<Exprs>& shape = m.shape(indices);
  if (!shape || shape->empty() || !shape->back().constant()) return std::nullopt;
  const auto count = static_cast<size_t>(*shape->back().constant());
  const Exprs grid(shape->begin(), shape->end() - 1);
  const Tensor* constant = m.constant(indices);
  const Node* joined = m.made_by(indices, "Concat");
  const bool joins_last =
      joined && resolve_axis(joined->op.integer("axis"), shape->size()) == grid.size();
  const std::vector<std::string> parts = joins_last ? joined->inputs : std::vector{indices};
  if (!constant && parts.size() != count) return std::nullopt;

  const Shape values = constant ? integers(constant->view()) : Shape();
  std::vector<LinearIndex> coordinates;
  for (size_t i = 0; i < count; ++i) {
    std::optional<LinearIndex> index = constant
                                           ? fit_constant(values, *graph::constants(grid), i, count)
                                           : find_linear_index(m, parts[i]);
    if (index && !constant) index = after_view(*index, *m.shape(parts[i]), grid);
    if (!index) return std::nullopt;
    coordinates.push_back(std::move(*index));
  }
  return coordinates;
}

}  // namespace ortdiag::passes
