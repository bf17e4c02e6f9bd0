#include "ortdiag/backend/views.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "ortdiag/core/error.hpp"

namespace ortdiag::backend {
namespace {

Shape reshaped(Dims input, const Shape& target, bool zero_is_literal) {
  const auto misfit = [&] {
    return RunError(fmt::format("a tensor of shape {} cannot be reshaped to {}",
                                format_shape(input), format_shape(target)));
  };
  Shape shape = target;
  int64_t* open = nullptr;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && !zero_is_literal) {
      if (axis >= input.size()) throw misfit();
      shape[axis] = input[axis];
    } else if (shape[axis] < 0) {
      if (open || shape[axis] != -1) throw misfit();
      open = &shape[axis];
      *open = 1;
    }
  }
  if (open) *open = element_count(input) / std::max<int64_t>(element_count(shape), 1);
  if (element_count(shape) != element_count(input)) throw misfit();
  return shape;
}

std::vector<bool> marked(const Shape& axes, size_t rank) {
  std::vector<bool> marks(rank);
  for (const int64_t axis : axes) marks[resolve_axis(axis, rank)] = true;
  return marks;
}

Shape squeezed(Dims input, const Shape& axes) {
  const std::vector<bool> chosen = marked(axes, input.size());
  Shape shape;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (chosen[axis] && input[axis] != 1) {
      throw RunError(fmt::format("axis {} of {} cannot be squeezed", axis, format_shape(input)));
    }
    if (axes.empty() ? input[axis] != 1 : !chosen[axis]) shape.push_back(input[axis]);
  }
  return shape;
}

Shape unsqueezed(Dims input, const Shape& axes) {
  const std::vector<bool> added = marked(axes, input.size() + axes.size());
  if (std::cmp_not_equal(std::ranges::count(added, true), axes.size()))
    throw RunError("an axis is listed twice");
  Shape shape;
  size_t next = 0;
  for (const bool is_new : added) shape.push_back(is_new ? 1 : input[next++]);
  return shape;
}

Shape flattened(Dims input, int64_t axis) {
  const size_t split =
      std::cmp_equal(axis, input.size()) ? input.size() : resolve_axis(axis, input.size());
  return {element_count(input.first(split)), element_count(input.subspan(split))};
}

class View : public Kernel {
 public:
  View(Operation operation, Backend& backend) : op_(std::move(operation)), backend_(backend) {}

  void run(Invocation& invocation) override {
    const TensorView input = invocation.input(0);
    const TensorView output = invocation.output(0, shape_of(input.shape, invocation.input(1)));
    // ONNX Runtime shares the buffer unless the output must outlive it.
    if (output.data != input.data)
      backend_.copy(output.data, input.data, input.bytes(), Transfer::WithinDevice);
  }

 private:
  Shape shape_of(Dims input, const TensorView& argument) const {
    const auto listed = [&](const char* attribute) {
      return argument ? integers(argument) : op_.integers(attribute);
    };
    if (op_.type == "Reshape")
      return reshaped(input, listed("shape"), op_.integer("allowzero") != 0);
    if (op_.type == "Squeeze") return squeezed(input, listed("axes"));
    if (op_.type == "Unsqueeze") return unsqueezed(input, listed("axes"));
    if (op_.type == "Flatten") return flattened(input, op_.integer("axis", 1));
    return to_shape(input);
  }

  Operation op_;
  Backend& backend_;
};

class ShapeOf : public Kernel {
 public:
  explicit ShapeOf(const Operation& op)
      : start_(op.integer("start")), end_(op.integer("end", INT64_MAX)) {}

  void run(Invocation& invocation) override {
    const Dims dims = invocation.input(0).shape;
    const auto bound = [rank = std::ssize(dims)](int64_t at) {
      return std::clamp<int64_t>(at < 0 ? at + rank : at, 0, rank);
    };
    const int64_t count = std::max<int64_t>(bound(end_) - bound(start_), 0);
    std::copy_n(dims.begin() + bound(start_), count,
                invocation.output(0, std::array{count}).as<int64_t>());
  }

 private:
  int64_t start_;
  int64_t end_;
};

class SizeOf : public Kernel {
 public:
  void run(Invocation& invocation) override {
    *invocation.output(0, {}).as<int64_t>() = invocation.input(0).count();
  }
};

}  // namespace

std::unique_ptr<Kernel> make_metadata_kernel(const TypedOperation& operation, Backend& backend) {
  if (operation.is(Trait::View)) return std::make_unique<View>(operation, backend);
  if (operation.is("Shape")) return std::make_unique<ShapeOf>(operation);
  if (operation.is("Size")) return std::make_unique<SizeOf>();
  return nullptr;
}

}  // namespace ortdiag::backend
