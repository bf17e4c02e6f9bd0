// The most memory that a graph's tensors take at once, if the nodes run in order and each tensor is
// freed after its last use.
#pragma once
#include <functional>

#include "ortdiag/graph/shapes.hpp"

namespace ortdiag::graph {

struct LiveTensor {
  std::string name;
  double bytes = 0;  // In floating point, since a mistyped shape can pass 2^64.
};

struct PeakMemory {
  double bytes = 0;  // Weights included.
  double weights = 0;
  std::vector<LiveTensor> tensors;  // The others that are alive at the peak, largest first.
  bool is_whole = true;             // Otherwise some sizes are unknown, and count as nothing.
};

// Zero if it is unknown.
double bytes_of(const Inferred& tensor);

// Counts what the chosen nodes make, and the inputs and weights that they read.
PeakMemory peak_memory(const Graph& graph, const Shapes& shapes,
                       const std::function<bool(NodeId)>& is_counted);

}  // namespace ortdiag::graph
