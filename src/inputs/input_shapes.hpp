#pragma once
#include <map>

#include "ortdiag/inputs/inputs.hpp"

namespace ortdiag::inputs {

struct InputShapes {
  std::map<std::string, Shape> by_input;
  std::map<std::string, int64_t> defaulted_dims;
};

// A shape for every input: as given in `shapes`, else from the model's own with its dynamic axes
// filled in.
InputShapes resolve_shapes(const graph::Graph& graph, const std::map<std::string, Shape>& shapes,
                           const std::map<std::string, int64_t>& dims, int default_size,
                           DefaultSizes defaults = {}, const KnownSizes& known = {});

// Throws InputError, listing the inputs, unless `name` is one, or an initializer that a caller may
// replace.
const graph::Value& find_input(const graph::Graph& graph, const std::string& name);

}  // namespace ortdiag::inputs
