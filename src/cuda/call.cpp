#include "call.hpp"

#include <fmt/ranges.h>

#include "kernels/movement.hpp"

namespace ortdiag::cuda {

TensorView Call::optional_output(size_t index, Dims shape) {
  return op.has_output(index) ? output(index, shape) : TensorView{};
}

TensorView Call::scratch(DType dtype, Shape shape) {
  Buffer buffer = device.buffer(storage_bytes(dtype, element_count(shape)));
  const auto& [dims, memory] = scratch_.emplace_back(std::move(shape), std::move(buffer));
  return {dtype, dims, memory.get()};
}

TensorView Call::converted(const TensorView& tensor, DType dtype) {
  if (tensor.dtype == dtype) return tensor;
  const TensorView copy = scratch(dtype, to_shape(tensor.shape));
  convert(device, copy, tensor);
  return copy;
}

Shape Call::listed(const char* attribute, size_t input_index) const {
  return op.has(attribute) ? op.integers(attribute) : integers(input(input_index));
}

void Call::require(bool condition, const char* expectation) const {
  if (condition) return;
  std::vector<std::string> shapes;
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    if (op.has_input(i)) shapes.push_back(format_shape(input(i).shape));
  }
  throw RunError(fmt::format("{} needs {}, and its inputs are {}", op.type, expectation,
                             fmt::join(shapes, ", ")));
}

void Call::require_support(bool condition, const char* feature) const {
  if (!condition)
    throw InputError(
        fmt::format("ortdiag's {} on the GPU cannot take {}; use --device cpu", op.type, feature));
}

std::shared_ptr<void>& Call::plan_slot(const Shape& key) {
  // A loop whose shapes grow on every iteration would otherwise keep a plan for each.
  constexpr size_t kMostPlans = 256;
  if (plans_.size() >= kMostPlans && !plans_.contains(key)) plans_.clear();
  return plans_[key];
}

Shape plan_key(std::initializer_list<Dims> parts) {
  Shape key;
  for (const Dims part : parts) {
    key.push_back(std::ssize(part));
    key.insert(key.end(), part.begin(), part.end());
  }
  return key;
}

}  // namespace ortdiag::cuda
