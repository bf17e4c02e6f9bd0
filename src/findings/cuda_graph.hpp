#pragma once
#include "checks.hpp"

namespace ortdiag::findings {

struct CaptureObstacle {
  std::string what;  // "its control flow"
  std::vector<NodeId> nodes;
};

// What keeps the model from being replayed as a CUDA graph.
std::vector<CaptureObstacle> capture_obstacles(const Evidence& evidence);

}  // namespace ortdiag::findings
