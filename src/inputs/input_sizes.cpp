#include "ortdiag/inputs/input_sizes.hpp"

#include "input_files.hpp"
#include "input_shapes.hpp"
#include "ortdiag/graph/shapes.hpp"

namespace ortdiag::inputs {

InputSizes size_inputs(const graph::Graph& graph, const InputRequest& request) {
  InputSizes sizes;
  auto [feeds, given] = read_given_inputs(graph, request);
  for (const auto& [input, feed] : feeds) {
    const DType declared = find_input(graph, input).dtype;
    const Tensor& tensor = feed.tensor;
    sizes.files[input] = feed.source;
    const TensorView from = tensor.view();
    if (from.count() > graph::kMostTrackedElements || !has_element_access(declared) ||
        !has_element_access(from.dtype))
      continue;
    const TensorView to =
        (sizes.small_values[input] = Tensor::zeros(declared, tensor.shape)).view();
    for (int64_t i = 0; i < from.count(); ++i) set_element(to, i, element(from, i));
  }

  std::vector<std::string> rankless;
  for (const std::string& input : graph.inputs) {
    if (!graph.value(input)->shape && given.emplace(input, Shape()).second)
      rankless.push_back(input);
  }
  InputShapes resolved = resolve_shapes(graph, given, request.dims, 0, {}, request.known);
  for (const std::string& input : rankless) resolved.by_input.erase(input);
  for (const auto& [input, fill] : request.fills) {
    const Shape& shape = resolved.by_input.at(input);
    if (sizes.files.contains(input) || element_count(shape) != 1) continue;
    sizes.small_values[input] = Tensor::zeros(graph.value(input)->dtype, shape);
    set_element(sizes.small_values[input].view(), 0, fill.number);
  }
  sizes.shapes = std::move(resolved.by_input);
  sizes.defaulted_dims = std::move(resolved.defaulted_dims);
  return sizes;
}

}  // namespace ortdiag::inputs
