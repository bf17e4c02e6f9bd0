#pragma once
#include "ortdiag/graph/size_assumptions.hpp"
#include "ortdiag/inputs/inputs.hpp"

namespace ortdiag::inputs {

struct InputSizes {
  // An input is missing if neither the model nor the user gives its rank.
  std::map<std::string, Shape> shapes;
  std::map<std::string, int64_t> defaulted_dims;
  // From the user's files: those that could steer shapes or control flow.
  std::map<std::string, Tensor> small_values;
  std::map<std::string, std::string> files;  // By input.
};

// The shapes that make_inputs would choose first, for inputs of any type and size. Throws
// InputError if the request does not fit the model.
InputSizes size_inputs(const graph::Graph& graph, const InputRequest& request);

// Axes of one name are meant to be equal, and a decoder's total length to be the past and the new.
std::map<graph::InputAxis, graph::SumOfAxes> sizes_implied_by_names(const graph::Graph& graph);

// The dynamic axes that `--dim batch=8` sets.
std::vector<std::string> batch_labels(const graph::Graph& graph);

// Whether `--dim` would take that name.
bool has_open_dim(const graph::Graph& graph, const std::string& name);

}  // namespace ortdiag::inputs
