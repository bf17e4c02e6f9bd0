#pragma once
#include <map>

#include "ortdiag/graph/graph.hpp"

namespace ortdiag::inputs {

// The dynamic axes, by input and position, that the model takes at only one size: where a node
// joins them to a fixed axis.
std::map<std::pair<std::string, size_t>, int64_t> find_forced_sizes(const graph::Graph& graph);

}  // namespace ortdiag::inputs
