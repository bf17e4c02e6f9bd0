#pragma once
#include "ortdiag/graph/match.hpp"
#include "ortdiag/graph/patterns.hpp"

namespace ortdiag::graph {

// (x - mean) / sqrt(variance + epsilon) over the last axes, from the ReduceMean that takes the
// variance. No scale or bias.
std::optional<LayerNorm> match_standardize(const Matcher& m, const Node& variance);

}  // namespace ortdiag::graph
