// The constants that a model compares its inputs with. Its behaviour changes around them.
#pragma once
#include "ortdiag/graph/shapes.hpp"
#include "ortdiag/inputs/inputs.hpp"

namespace ortdiag::verify {

// Sizes of dynamic axes, by label, on either side of where a comparison flips. The other
// dimensions are taken to be as in `feeds`.
std::vector<std::pair<std::string, int64_t>> threshold_sizes(const graph::Graph& graph,
                                                             const graph::Shapes& shapes,
                                                             std::span<const inputs::Feed> feeds);

// Values of inputs, by name, on either side of what they are compared with.
std::vector<std::pair<std::string, inputs::Fill>> threshold_values(const graph::Graph& graph,
                                                                   const graph::Shapes& shapes);

// Sizes that the model may need: more than the k of a TopK, or whole frames for a Reshape.
std::vector<int64_t> sizes_in_constants(const graph::Graph& graph, const graph::Shapes& shapes);

}  // namespace ortdiag::verify
