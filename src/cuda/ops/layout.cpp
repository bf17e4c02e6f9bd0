// Operators that rearrange elements by a rule that the host knows.
#include "kernels/layout.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/movement.hpp"
#include "libraries/cublas.hpp"
#include "ops/registry.hpp"

namespace ortdiag::cuda {
namespace {

Shape counting(size_t length) {
  Shape numbers(length);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

void transpose_op(Call& call) {
  const TensorView x = call.input(0);
  const Shape axes = counting(x.rank());
  const Shape order = call.op.integers("perm", {axes.rbegin(), axes.rend()});
  call.require(std::ranges::is_permutation(order, axes), "a permutation of its input's axes");
  Shape shape;
  for (const int64_t axis : order) shape.push_back(x.shape[axis]);
  const TensorView y = call.output(0, shape);

  // ONNX Runtime gives cuBLAS what comes down to one matrix.
  const Layout walk = transposed_walk(x.shape, order);
  const bool suits_cublas =
      (x.dtype == DType::Float || x.dtype == DType::Double) && x.count() <= INT32_MAX;
  if (suits_cublas && x.count() > 0 && walk.shape.size() == 2) {
    transpose_matrix(call.device, x.dtype, y.data, x.data, static_cast<int>(walk.shape[1]),
                     static_cast<int>(walk.shape[0]));
  } else {
    transpose(call.device, y, x, order);
  }
}

void concat(Call& call) {
  std::vector<TensorView> parts;
  for (size_t i = 0; i < call.op.inputs.size(); ++i) parts.push_back(call.input(i));
  // ONNX Runtime lets an empty part have any shape.
  const auto filled =
      std::ranges::find_if(parts, [](const TensorView& part) { return part.count() > 0; });
  Shape shape = to_shape((filled == parts.end() ? parts[0] : *filled).shape);
  const size_t axis = call.axis(0, shape.size());
  int64_t total = 0;
  for (const TensorView& part : parts) {
    if (part.rank() == shape.size()) shape[axis] = part.shape[axis];
    const bool fits = std::ranges::equal(part.shape, shape);
    call.require(fits || part.count() == 0, "inputs that differ only along its axis");
    if (fits) total += shape[axis];
  }
  shape[axis] = total;
  join(call.device, call.output(0, shape), parts, axis);
}

void split_op(Call& call) {
  const TensorView x = call.input(0);
  const size_t axis = call.axis(0, x.rank());
  const int64_t count = std::ssize(call.op.outputs);
  Shape lengths = call.listed("split", 1);
  if (lengths.empty()) {
    lengths.assign(count, ceil_div(x.shape[axis], count));
    lengths.back() = x.shape[axis] - lengths[0] * (count - 1);
  }
  call.require(std::ssize(lengths) == count &&
                   std::reduce(lengths.begin(), lengths.end()) == x.shape[axis] &&
                   std::ranges::min(lengths) >= 0,
               "sizes that add up to its axis");
  std::vector<TensorView> parts;
  Shape shape = to_shape(x.shape);
  for (const int64_t length : lengths) {
    shape[axis] = length;
    parts.push_back(call.output(parts.size(), shape));
  }
  split(call.device, x, parts, axis);
}

void slice(Call& call) {
  const TensorView x = call.input(0);
  const Shape starts = call.listed("starts", 1);
  const Shape ends = call.listed("ends", 2);
  Shape axes = call.listed("axes", 3);
  Shape steps = integers(call.input(4));
  if (axes.empty()) axes = counting(starts.size());
  if (steps.empty()) steps.assign(starts.size(), 1);
  call.require(ends.size() == starts.size() && axes.size() == starts.size() &&
                   steps.size() == starts.size() && std::ranges::count(steps, 0) == 0,
               "a start, an end and a step other than 0 for each axis");

  Shape shape = to_shape(x.shape);
  Shape strides = dense_strides(x.shape);
  int64_t offset = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = resolve_axis(axes[i], x.rank());
    const int64_t length = shape[axis];
    if (length == 0) continue;
    const int64_t step = std::clamp(steps[i], -length, length);
    const auto bound = [&](int64_t at, int64_t lowest) {
      return std::clamp(at < 0 ? at + length : at, lowest, step > 0 ? length : length - 1);
    };
    const int64_t start = bound(starts[i], 0);
    // ONNX Runtime reads the largest integer as "to the end" in either direction.
    const bool open_ended = ends[i] == INT32_MAX || ends[i] == INT64_MAX;
    const int64_t end = step > 0 ? bound(ends[i], 0) : (open_ended ? -1 : bound(ends[i], -1));
    shape[axis] =
        std::max<int64_t>(step > 0 ? ceil_div(end - start, step) : ceil_div(start - end, -step), 0);
    offset += start * strides[axis];
    strides[axis] *= step;
  }
  const TensorView y = call.output(0, shape);
  if (y.count() > 0)
    gather_strided(call.device, y, x.as<char>() + offset * x.element_bytes(), shape, strides);
}

void expand(Call& call) {
  const TensorView x = call.input(0);
  const Shape shape = broadcast(x.shape, integers(call.input(1)));
  gather_strided(call.device, call.output(0, shape), x.data, shape,
                 broadcast_strides(x.shape, shape));
}

void tile(Call& call) {
  const TensorView x = call.input(0);
  const Shape repeats = integers(call.input(1));
  call.require(repeats.size() == x.rank(), "a repeat count for each axis");
  const Shape dense = dense_strides(x.shape);
  Shape shape;
  Shape walk;
  Shape strides;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    shape.push_back(repeats[axis] * x.shape[axis]);
    walk.insert(walk.end(), {repeats[axis], x.shape[axis]});
    strides.insert(strides.end(), {0, dense[axis]});
  }
  gather_strided(call.device, call.output(0, shape), x.data, walk, strides);
}

void depth_to_space(Call& call) {
  const TensorView x = call.input(0);
  const int64_t b = call.op.integer("blocksize");
  call.require(x.rank() == 4 && b > 0 && x.shape[1] % (b * b) == 0,
               "four axes, and whole blocks of channels");
  const auto [n, c, h, w] = std::array{x.shape[0], x.shape[1] / (b * b), x.shape[2], x.shape[3]};
  const bool depth_first = call.op.text("mode", "DCR") == "DCR";
  const Shape blocks = depth_first ? Shape{n, b, b, c, h, w} : Shape{n, c, b, b, h, w};
  const Shape order = depth_first ? Shape{0, 3, 4, 1, 5, 2} : Shape{0, 1, 4, 2, 5, 3};
  transpose(call.device, call.output(0, Shape{n, c, h * b, w * b}), {x.dtype, blocks, x.data},
            order);
}

void space_to_depth(Call& call) {
  const TensorView x = call.input(0);
  const int64_t b = call.op.integer("blocksize");
  call.require(x.rank() == 4 && b > 0 && x.shape[2] % b == 0 && x.shape[3] % b == 0,
               "four axes, and whole blocks");
  const auto [n, c, h, w] = std::array{x.shape[0], x.shape[1], x.shape[2] / b, x.shape[3] / b};
  const Shape blocks{n, c, h, b, w, b};
  transpose(call.device, call.output(0, Shape{n, c * b * b, h, w}), {x.dtype, blocks, x.data},
            Shape{0, 3, 5, 1, 2, 4});
}

}  // namespace

Registry layout_ops() {
  return {{"Concat", concat}, {"DepthToSpace", depth_to_space}, {"Expand", expand},
          {"Slice", slice},   {"SpaceToDepth", space_to_depth}, {"Split", split_op},
          {"Tile", tile},     {"Transpose", transpose_op}};
}

}  // namespace ortdiag::cuda
