// What float16 cannot hold: by what a node computes, and by the values that it meets.
#pragma once
#include <unordered_set>

#include "context.hpp"

namespace ortdiag::passes {

// A mask's stand-in for minus infinity is below this. It need not keep its value.
constexpr double kMaskValue = -1e8;

// For each node, whether float16 would lose too much there, whatever the data.
std::vector<bool> find_fragile_nodes(const Context& c);
// The tensors that may hold a mask's stand-in.
std::unordered_set<std::string> find_masked_tensors(const Context& c);
// The largest magnitude of each float32 tensor of the main graph, masks aside, from runs of the
// model. Empty if it cannot run.
std::unordered_map<std::string, double> measure_ranges(const Context& c);

}  // namespace ortdiag::passes
