// Operators that read shapes, or move elements without changing them.
#include <algorithm>
#include <cmath>
#include <utility>

#include "ortdiag/graph/traits.hpp"
#include "rules.hpp"

namespace ortdiag::graph {
namespace {

Exprs part(const Exprs& shape, size_t begin, size_t end) {
  return {shape.begin() + static_cast<ptrdiff_t>(begin),
          shape.begin() + static_cast<ptrdiff_t>(std::max(begin, end))};
}

void view_as(Inference& n, Exprs shape) {
  if (n.in(0).elements && product(shape) == std::ssize(*n.in(0).elements))
    n.out().elements = n.in(0).elements;
  n.out().shape = std::move(shape);
}

void shape_of(Inference& n) {
  n.out().dtype = DType::Int64;
  n.out().shape = n.op.is("Size") ? Exprs() : Exprs{Expr::unknown()};
  const int64_t rank = std::ssize(n.shape());
  const auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const Exprs dims =
      part(n.shape(), bound(n.op.integer("start")), bound(n.op.integer("end", rank)));
  if (n.op.is("Shape")) n.out().shape = {std::ssize(dims)};
  n.out().elements = to_elements(n.op.is("Size") ? Exprs{product(dims)} : dims);
}

// Like lengths cancel first, since a product of sums is hard to divide.
Expr remaining_length(Exprs whole, const Exprs& others) {
  Exprs divisors;
  for (const Expr& length : others) {
    const auto same = std::ranges::find(whole, length);
    if (same == whole.end() || length == 0) {
      divisors.push_back(length);
    } else {
      whole.erase(same);
    }
  }
  return floor_div(product(whole), product(divisors));
}

// Whether `follower` is 0 whenever `size` is.
bool is_empty_with(const Expr& size, const Expr& follower) {
  if (size == follower) return true;
  const auto positive = [](uint64_t /*id*/, const Expr& symbol) {
    return symbol.may_be_zero() ? symbol + 1 : symbol;
  };
  if (size.substitute(positive).may_be_zero()) return false;
  return std::ranges::all_of(size.symbols(), [&](uint64_t symbol) {
    return !size.with(symbol, 0).may_be_zero() || follower.with(symbol, 0) == 0;
  });
}

// A computed entry of a target is the size that results, unless it turns out as 0 or -1.
bool is_taken_literally(const Inference& n, const Exprs& target, size_t axis) {
  const Expr& size = target[axis];
  const bool zero_is_a_size = n.op.integer("allowzero") != 0;
  if (size.constant() || size.least() >= (zero_is_a_size ? 0 : 1)) return true;
  if (!n.in(0).shape || !size.is_known()) return false;
  const Exprs& input = n.shape();
  if (axis >= input.size() ? size.least() >= 0 : is_empty_with(size, input[axis])) return true;
  // If the counts agree, any other size fails, unless a second size is 0 too.
  Exprs others = target;
  others[axis] = 1;
  const std::set<uint64_t> elsewhere = product(others).symbols();
  const auto is_elsewhere = [&](uint64_t symbol) { return elsewhere.contains(symbol); };
  return product(target) == product(input) && std::ranges::none_of(size.symbols(), is_elsewhere);
}

void reshape(Inference& n) {
  Exprs target = n.integers(1);
  for (size_t axis = 0; axis < target.size(); ++axis) {
    if (target[axis] == 0 && n.op.integer("allowzero") == 0)
      target[axis] = n.in(0).shape ? item(n.shape(), axis) : Expr::unknown();
  }
  Exprs shape = target;
  for (size_t axis = 0; axis < target.size(); ++axis) {
    if (target[axis] == -1 || !is_taken_literally(n, target, axis)) shape[axis] = Expr::unknown();
  }
  // With allowzero, ONNX Runtime takes a 0 beside a -1, though the standard does not.
  if (std::ranges::count(target, Expr(-1)) > 0 && n.op.integer("allowzero") == 0) {
    for (const Expr& size : shape) n.require_positive(size);
  }
  // The count of elements gives one size that is open.
  const auto open = std::ranges::find_if_not(shape, &Expr::is_known);
  if (open != shape.end() && n.in(0).shape) {
    const bool is_minus_one = target[open - shape.begin()] == -1;
    *open = 1;
    const bool is_determined = is_minus_one || !product(shape).may_be_zero();
    *open = is_determined ? remaining_length(n.shape(), shape) : Expr::unknown();
  }
  view_as(n, std::move(shape));
}

void flatten(Inference& n) {
  n.out().shape = Exprs(2, Expr::unknown());
  const size_t rank = n.shape().size();
  const int64_t given = n.op.integer("axis", 1);
  const size_t axis = std::cmp_equal(given, rank) ? rank : resolve_axis(given, rank);
  view_as(n, {product(part(n.shape(), 0, axis)), product(part(n.shape(), axis, rank))});
}

void squeeze(Inference& n) {
  const auto axes = n.axes(1, n.shape().size());
  Exprs kept;
  for (size_t axis = 0; axis < n.shape().size(); ++axis) {
    const Expr& length = n.shape()[axis];
    const bool dropped = axes && !axes->empty()
                             ? std::ranges::count(*axes, axis) > 0
                             : length.least() <= 1 && required(length.constant()) == 1;
    if (!dropped) kept.push_back(length);
  }
  view_as(n, std::move(kept));
}

void unsqueeze(Inference& n) {
  Exprs shape = n.shape();
  std::vector<size_t> axes = required(n.axes(1, shape.size() + required(n.list("axes", 1)).size()));
  std::ranges::sort(axes);
  for (const size_t axis : axes)
    shape.insert(shape.begin() + static_cast<ptrdiff_t>(std::min(axis, shape.size())), 1);
  view_as(n, std::move(shape));
}

void transpose(Inference& n) {
  Exprs shape;
  Shape strides;
  for (const int64_t axis : transpose_order(n.op, n.shape().size())) {
    shape.push_back(item(n.shape(), axis));
    if (n.in(0).elements)
      strides.push_back(item(dense_strides(required(n.in(0).fixed_shape())), axis));
  }
  n.out().elements = pick_elements(n.in(0), shape, strides);
  n.out().shape = std::move(shape);
}

// With `split`, the standard ignores `keepdims` and ONNX Runtime does not.
void split_to_sequence(Inference& n) {
  infer_with_onnx(n);
  if (n.has(1) && n.op.integer("keepdims", 1) == 0) n.out().shape.reset();
}

// The inputs must agree on it. But ONNX Runtime skips an empty one without looking at its axes.
Expr shared_size(const Inference& n, size_t axis) {
  std::optional<Expr> of_filled;
  Expr likeliest = item(n.shape(), axis);
  uint64_t id = 0;
  double most = 0;
  bool all_agree = true;
  for (size_t i = 0; i < n.inputs.size(); ++i) {
    const Expr& size = item(n.shape(i), axis);
    all_agree = all_agree && size == item(n.shape(), axis);
    id = mix_hash(id, mix_hash(size.hash(), product(n.shape(i)).hash()));
    most = std::max(most, size.most());
    if (!size.constant()) likeliest = size;
    if (!product(n.shape(i)).may_be_zero() && (!of_filled || size.constant())) of_filled = size;
  }
  if (all_agree) return likeliest;
  if (of_filled) return *of_filled;
  if (likeliest.constant()) return Expr::unknown();
  return n.facts.size_near(likeliest, id, 0, most);
}

void concat(Inference& n) {
  Exprs shape = n.shape();
  const size_t axis = resolve_axis(n.op.integer("axis"), shape.size());
  for (size_t other = 0; other < shape.size(); ++other) {
    if (other != axis) shape[other] = shared_size(n, other);
  }
  for (size_t i = 1; i < n.inputs.size(); ++i) shape[axis] = shape[axis] + item(n.shape(i), axis);
  n.out().shape = shape;
  const std::optional<int64_t> rows = product(part(shape, 0, axis)).constant();
  if (!rows || *rows == 0 ||
      std::max(*rows, product(shape).constant().value_or(INT64_MAX)) > kMostTrackedElements)
    return;
  if (std::ranges::none_of(n.inputs,
                           [](const Inferred* input) { return input->elements.has_value(); }))
    return;
  std::vector<Element> joined;
  for (int64_t row = 0; row < *rows; ++row) {
    for (size_t i = 0; i < n.inputs.size(); ++i) {
      const std::vector<Element> all =
          n.in(i).elements ? *n.in(i).elements : to_elements(n.integers(i));
      const int64_t each = std::ssize(all) / *rows;
      joined.insert(joined.end(), all.begin() + row * each, all.begin() + (row + 1) * each);
    }
  }
  if (product(shape) == std::ssize(joined)) n.out().elements = std::move(joined);
}

void gather(Inference& n) {
  const Exprs& data = n.shape();
  const size_t axis = resolve_axis(n.op.integer("axis"), data.size());
  Exprs shape = part(data, 0, axis);
  shape.insert(shape.end(), n.shape(1).begin(), n.shape(1).end());
  shape.insert(shape.end(), data.begin() + static_cast<ptrdiff_t>(axis) + 1, data.end());
  n.out().shape = std::move(shape);
  if (!product(n.shape(1)).may_be_zero()) n.require_positive(data[axis]);
  if (data.size() != 1 || !n.in(0).elements || !n.in(1).elements) return;
  std::vector<Element> picked;
  for (const int64_t index : n.fixed_integers(1))
    picked.push_back(item(*n.in(0).elements, resolve_axis(index, n.in(0).elements->size())));
  n.out().elements = std::move(picked);
}

// A start or an end, counted from the front and clamped to [low, high].
Expr position(const Expr& given, const Expr& length, const Expr& low, const Expr& high) {
  // Exporters write the limits of int32 or int64 for "to the end".
  if (given.least() >= INT32_MAX && (given.least() >= length.most() || !length.constant()))
    return high;
  if (given.most() <= -INT32_MAX && (-given.most() > length.most() || !length.constant()))
    return low;
  if (given.least() >= 0) return min(given, high);
  return given.most() < 0 ? max(length + given, low) : Expr::unknown();
}

void slice(Inference& n) {
  Exprs shape = n.shape();
  n.out().shape = Exprs(shape.size(), Expr::unknown());
  const Exprs starts = required(n.list("starts", 1));
  const Exprs ends = required(n.list("ends", 2));
  const auto axes = n.axes(3, shape.size());
  Shape strides =
      dense_strides(n.in(0).elements ? required(n.in(0).fixed_shape()) : Shape(shape.size(), 1));
  Expr offset = 0;
  for (size_t i = 0; i < starts.size(); ++i) {
    const size_t axis = axes ? item(*axes, i) : i;
    const int64_t step =
        std::clamp<int64_t>(n.has(4) ? item(n.fixed_integers(4), i) : 1, -INT32_MAX, INT32_MAX);
    const Expr length = item(shape, axis);
    const Expr last = step > 0 ? length : length - 1;
    const Expr first = position(starts[i], length, 0, last);
    const Expr end = position(item(ends, i), length, step > 0 ? 0 : -1, last);
    const bool is_whole = step == -1 && (first == last || starts[i] == -1) && end == -1;
    shape[axis] =
        is_whole ? length : max(ceil_div(step > 0 ? end - first : first - end, std::abs(step)), 0);
    // Going backward from the last element, an empty axis has none to start at.
    if (step < 0 && length.may_be_zero()) shape[axis] = min(shape[axis], length);
    // ONNX Runtime and the standard disagree about this end of a backward slice.
    if (step < 0 && ends[i].least() >= INT32_MAX) shape[axis] = Expr::unknown();
    offset = offset + first * strides[axis];
    if (__builtin_mul_overflow(strides[axis], step, &strides[axis])) throw NotInferable();
  }
  if (const auto fixed = offset.constant())
    n.out().elements = pick_elements(n.in(0), shape, strides, *fixed);
  n.out().shape = std::move(shape);
}

void split(Inference& n) {
  const size_t axis = resolve_axis(n.op.integer("axis"), n.shape().size());
  const Expr& length = n.shape()[axis];
  const int64_t count = std::ssize(n.outputs);
  Exprs equal(count, n.op.has("num_outputs") ? ceil_div(length, count) : floor_div(length, count));
  if (n.op.has("num_outputs")) equal.back() = length - equal[0] * (count - 1);
  const Exprs sizes = n.list("split", 1).value_or(equal);
  Expr offset = 0;
  for (int64_t i = 0; i < count; offset = offset + sizes[i++]) {
    Exprs& shape = n.out(i).shape.emplace(n.shape());
    shape[axis] = item(sizes, i);
    if (shape.size() == 1 && offset.constant())
      n.out(i).elements = pick_elements(n.in(0), shape, Shape{1}, *offset.constant());
  }
}

void expand(Inference& n) {
  const Exprs& shape = n.out().shape.emplace(broadcast_shapes(n.shape(), n.integers(1)));
  n.out().elements = broadcast_elements(n.in(0), shape);
}

void tile(Inference& n) {
  Exprs shape = n.shape();
  const Exprs repeats = n.integers(1);
  for (size_t axis = 0; axis < shape.size(); ++axis)
    shape[axis] = shape[axis] * item(repeats, axis);
  n.out().shape = std::move(shape);
}

void pad(Inference& n) {
  Exprs shape = n.shape();
  n.out().shape = Exprs(shape.size(), Expr::unknown());
  const Exprs pads = required(n.list("pads", 1));
  const auto axes = n.axes(3, shape.size());
  for (size_t i = 0, count = pads.size() / 2; i < count; ++i) {
    Expr& length = item(shape, axes ? item(*axes, i) : i);
    length = length + pads[i] + pads[i + count];
  }
  n.out().shape = std::move(shape);
}

void constant_of_shape(Inference& n) {
  const Tensor fill = n.op.get("value", Tensor::zeros(DType::Float, {}));
  n.out().dtype = fill.dtype;
  const Exprs& shape = n.out().shape.emplace(n.integers(0));
  n.out().elements = pick_elements({.elements = to_elements(fill)}, shape, Shape(shape.size(), 0));
}

void range(Inference& n) {
  n.out().shape = {Expr::unknown()};
  const Element start = item(required(n.in(0).elements), 0);
  const Element limit = item(required(n.in(1).elements), 0);
  const double step = required(item(required(n.in(2).elements), 0).number());
  if (is_floating(n.in(0).dtype) && start.number() && limit.number()) {
    const double count = std::ceil((*limit.number() - *start.number()) / step);
    if (std::abs(count) < 1e18) n.out().shape = {std::max<int64_t>(static_cast<int64_t>(count), 0)};
    return;
  }
  const auto whole = [](const Element& x) {
    return x.scale == std::floor(x.scale) && std::abs(x.scale) < 1e18
               ? x.whole * static_cast<int64_t>(x.scale)
               : Expr::unknown();
  };
  const Expr delta = whole(item(*n.in(2).elements, 0));
  const Expr count = max(floor_div(whole(start) - whole(limit), delta) * -1, 0);
  n.out().shape = {count};
  if (is_floating(n.in(0).dtype) || count.constant().value_or(INT64_MAX) > kMostTrackedElements)
    return;
  std::vector<Element>& steps = n.out().elements.emplace();
  while (count != std::ssize(steps)) steps.push_back({start.whole + delta * std::ssize(steps)});
}

void move_blocks(Inference& n) {
  const int64_t size = n.op.integer("blocksize");
  const Exprs& x = n.shape();
  const Expr area = Expr(size) * size;
  n.out().shape =
      n.op.is("DepthToSpace")
          ? Exprs{item(x, 0), floor_div(item(x, 1), area), item(x, 2) * size, item(x, 3) * size}
          : Exprs{item(x, 0), item(x, 1) * area, floor_div(item(x, 2), size),
                  floor_div(item(x, 3), size)};
}

}  // namespace

void add_layout_rules(Rules& rules) {
  rules["Identity"] = rules["MemcpyToHost"] =
      rules["MemcpyFromHost"] = [](Inference& n) { n.out() = n.in(0); };
  rules["Shape"] = rules["Size"] = shape_of;
  rules["DepthToSpace"] = rules["SpaceToDepth"] = move_blocks;
  rules.insert({{"Reshape", reshape},
                {"Flatten", flatten},
                {"Squeeze", squeeze},
                {"Unsqueeze", unsqueeze},
                {"Transpose", transpose},
                {"Concat", concat},
                {"Gather", gather},
                {"Slice", slice},
                {"Split", split},
                {"SplitToSequence", split_to_sequence},
                {"Expand", expand},
                {"Tile", tile},
                {"Pad", pad},
                {"ConstantOfShape", constant_of_shape},
                {"Range", range}});
}

}  // namespace ortdiag::graph
