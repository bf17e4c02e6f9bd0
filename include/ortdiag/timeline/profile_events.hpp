// The events of the file that ONNX Runtime's enable_profiling writes. Times are microseconds.
#pragma once
#include <deque>

#include <filesystem>
#include <functional>

#include "ortdiag/timeline/timeline.hpp"

namespace ortdiag::timeline {

// Nodes of different subgraphs may share one.
struct NodeSite {
  std::string name;  // ONNX Runtime calls an unnamed node <op_type>_<index>.
  std::string op_type;
  std::string provider;
  Shaped input;  // The first of each, at the first call.
  Shaped output;

  bool on_cpu() const { return provider == "CPUExecutionProvider"; }
};

struct RunEvent {
  double begin;
  double duration;
  uint32_t thread;
};

constexpr uint32_t kNoShape = UINT32_MAX;

struct NodeEvent {
  double begin;
  double duration;
  double output_bytes;
  graph::Work work;
  uint32_t site;         // An index into ProfileEvents::sites.
  uint32_t input_shape;  // Of a convolution or a matrix product: an index into
                         // ProfileEvents::texts. Otherwise kNoShape.
  uint16_t thread;
  bool has_only_tiny_tensors;
};

struct KernelEvent {
  double begin;
  double duration;
  double issued;  // When its node began, or failing that itself. The GPU's clock can be off from
                  // the host's.
  uint32_t name;  // These two are indices into ProfileEvents::texts.
  uint32_t node_name;
};

struct ProfileEvents {
  std::vector<NodeSite> sites;
  std::vector<double> thread_ids;  // The events have indices into this.
  std::vector<std::string> texts;
  std::vector<RunEvent> runs;
  std::deque<NodeEvent> nodes;  // A vector would need twice the memory while it grows.
  std::deque<KernelEvent> kernels;
  bool is_truncated = false;
};

// A profile has no attributes, and leaves out weights that a kernel has packed. So the graph gives
// better counts of work.
struct KnownNode {
  const graph::Graph* graph;
  const graph::Node* node;
};
using NodeLookup = std::function<std::optional<KnownNode>(const std::string& node_name)>;

// Memory grows by about 64 bytes for each event, not with the text. Throws InputError.
ProfileEvents read_events(const std::filesystem::path& file, const NodeLookup& look_up = {});

}  // namespace ortdiag::timeline
