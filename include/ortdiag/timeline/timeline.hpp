// What happened in one run of a placed graph.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "ortdiag/backend/trace.hpp"
#include "ortdiag/graph/graph.hpp"
#include "ortdiag/graph/work.hpp"
#include "ortdiag/placement/kernel_use.hpp"

namespace ortdiag::timeline {

using backend::Nanoseconds;
using graph::NodeId;

enum class StepKind : uint8_t {
  CudaNode,
  CpuNode,
  Copy,
  Wait,
  Detour,  // Time that ONNX Runtime would not spend: a CUDA node that ortdiag runs on the CPU, and
           // its copies.
};

// One thing that the host did. A step that holds others, as a Loop does, comes before them.
struct Step {
  StepKind kind = StepKind::CudaNode;
  std::optional<NodeId> node;
  std::optional<size_t> copy;  // An index into SizedRun::copies.
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  // ONNX Runtime ran it without the provider, so only its profiler can time it.
  bool seen_by_profiler = false;
};

struct Run {
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  std::vector<Step> steps;
  std::vector<backend::Activity>
      activities;     // Their region is the index of the step that issued them.
  size_t number = 0;  // Its place among the runs of a profile.
};

enum class CopyKind : uint8_t { Input, Output, Internal, Implicit };

// A place where data crosses between host and GPU.
struct Copy {
  std::optional<std::string> tensor;
  CopyKind kind = CopyKind::Internal;
  bool to_device = false;
  std::optional<NodeId> node;   // The Memcpy node, or the control flow or kernel that makes it.
  std::optional<size_t> bytes;  // Of the largest single copy. Unknown if it never ran.
  size_t total_bytes = 0;
  int64_t count = 0;
};

struct Shaped {
  DType dtype = DType::Undefined;
  Shape shape;
};

// The sizes that one step worked on, and on a GPU what did the work.
struct StepSize {
  graph::Work work;
  Shaped first_input;
  Shaped first_output;
  int64_t repeats = 1;   // Without a run, one step stands for every iteration of its loop,
  bool is_known = true;  // and its sizes may depend on the data.
  backend::Routines routines;
};

// A run observed in detail, which later runs on the same inputs repeat step for step.
struct SizedRun {
  Run run;
  std::vector<StepSize> sizes;  // One for each step.
  std::vector<Copy> copies;
  std::vector<NodeId> guessed;  // Without a run: the control flow whose branch or iterations the
                                // data decides. Ascending.
};

// A node's totals over a run.
struct NodeTotals {
  int64_t calls = 0;
  graph::Work work;
  Shaped output;  // The first, at its first call.
  bool is_count_known = true;
  bool is_work_known = true;
  backend::Routines routines;
};
std::vector<NodeTotals> total_by_node(const SizedRun& sized_run, const graph::Graph& graph);

bool is_count_known(const SizedRun& sized_run, const std::vector<NodeTotals>& totals,
                    const Copy& copy);
// The innermost Loop or Scan on each iteration of which the copy is made.
std::optional<NodeId> repeating_loop(const graph::Graph& graph, const Copy& copy);

// Lists what kernels download for themselves as implicit copies. They have no steps of their own.
void add_read_backs(SizedRun& sized_run, const graph::Graph& graph,
                    std::span<const placement::KernelUse> kernels);
bool is_read_back(const graph::Graph& graph, const Copy& copy);
// Whether a CUDA kernel uploads it for its own use, as Concat does its inputs' addresses.
bool is_kernel_argument(const graph::Graph& graph, const Copy& copy);

// Completes a run in which only the provider's own steps were recorded. The CPU nodes that the
// sized run saw between two of them share the gap between those, in the sized run's proportions.
void add_cpu_nodes(Run& run, const SizedRun& sized_run);

}  // namespace ortdiag::timeline
