#pragma once
#include "ortdiag/placement/kernel_use.hpp"

namespace ortdiag::placement {

// The branch that a kernel takes for a node's arguments. tools/kernel_paths/probes.py has a model
// for each.
struct KernelPath {
  std::string_view name = "one-kernel";
  int64_t units = 0;                   // What the path's counts grow with.
  SlowKernel slow = SlowKernel::None;  // In the releases whose table says so.
  int64_t serial_length = 0;
};

// For any node but control flow and those on sequences.
KernelPath choose_path(const graph::Matcher& model, const graph::Node& node);

// Empty if it is open or unknown. A negative axis counts from the end.
std::optional<int64_t> size_at(const graph::Matcher& model, const std::string& tensor,
                               int64_t axis);
// 0 if it is unknown.
int64_t rank_of(const graph::Matcher& model, const std::string& tensor);

}  // namespace ortdiag::placement
