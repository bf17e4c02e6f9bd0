#pragma once
#include <filesystem>
#include <unordered_map>

#include "ortdiag/placement/placement.hpp"
#include "recorder.hpp"

namespace ortdiag::runtime {

// A node's execution as ONNX Runtime's profiler saw it.
struct ProfiledNode {
  graph::NodeId id;
  timeline::Nanoseconds begin;
  timeline::Nanoseconds end;
  timeline::StepSize size;
};

// The nodes that our provider does not see: those on the CPU, and control flow. In order of their
// start, within `run`.
std::vector<ProfiledNode> read_profile(const std::filesystem::path& file,
                                       timeline::Nanoseconds origin,
                                       const placement::Placement& placement,
                                       const timeline::Run& run);

// The model's inputs and outputs by their host address.
struct HostEnds {
  std::unordered_map<const void*, std::string> inputs;
  std::unordered_map<const void*, std::string> outputs;
};

// Merges the two views of one run, and works out what each copy belongs to.
timeline::SizedRun assemble_sized_run(const placement::Placement& placement,
                                      const Recording& recording,
                                      std::span<const ProfiledNode> profiled, const HostEnds& ends);

}  // namespace ortdiag::runtime
