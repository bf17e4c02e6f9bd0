#include "ortdiag/inputs/memory.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <numeric>

#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::inputs {
namespace {

// In floating point, since a mistyped shape can pass 2^64 bytes.
double bytes_of(const graph::Inferred& tensor) {
  const std::optional<Shape> shape = tensor.fixed_shape();
  if (!shape) return 0;
  return std::accumulate(shape->begin(), shape->end(), bits(tensor.dtype) / 8.0,
                         [](double bytes, int64_t length) {
                           return bytes * static_cast<double>(std::max<int64_t>(length, 0));
                         });
}

bool may_be_skipped(const graph::Graph& graph, const graph::Node& node) {
  for (auto outer = node.parent; outer; outer = graph.node(*outer).parent) {
    if (graph.node(*outer).op.is("If")) return true;
  }
  return false;
}

struct Demand {
  double bytes = 0;
  double weights = 0;
  double largest_bytes = 0;
  std::string largest;

  void note(const std::string& tensor, double size) {
    if (size > largest_bytes) largest_bytes = size, largest = tensor;
  }
};

Demand of_inputs(const graph::Graph& graph, const graph::Shapes& shapes) {
  Demand demand;
  for (const std::string& input : graph.inputs) {
    const double size = bytes_of(shapes.of(input));
    demand.bytes += size;
    demand.note(input, size);
  }
  return demand;
}

Demand of_run(const graph::Graph& graph, const graph::Shapes& shapes) {
  Demand demand = of_inputs(graph, shapes);
  for (const auto& [name, value] : graph.values) {
    if (value.constant) demand.weights += static_cast<double>(value.constant->bytes());
  }
  demand.bytes += demand.weights;
  std::vector<double> freed_after(graph.nodes().size());
  double alive = 0;
  double peak = 0;
  for (graph::NodeId id = 0; id < graph.nodes().size(); ++id) {
    const graph::Node& node = graph.node(id);
    const bool allocates =
        !node.op.is(Trait::View) && !node.has_subgraphs() && !may_be_skipped(graph, node);
    for (size_t i = 0; allocates && i < node.outputs.size(); ++i) {
      const double size = bytes_of(shapes.of(node.outputs[i]));
      const std::span<const graph::Use> uses = graph.uses(node.outputs[i]);
      alive += size;
      demand.note(node.outputs[i], size);
      freed_after[uses.empty() ? id : uses.back().node] += size;
    }
    peak = std::max(peak, alive);
    alive -= freed_after[id];
  }
  demand.bytes += peak;
  return demand;
}

void require(const Demand& demand, const graph::Shapes& shapes, const char* place,
             size_t available) {
  if (demand.bytes <= static_cast<double>(available)) return;
  const std::string need =
      fmt::format("a run needs about {} of memory, and {} has {}", format_bytes(demand.bytes),
                  place, format_bytes(static_cast<double>(available)));
  if (demand.largest.empty()) throw EnvironmentError(need + "; `ortdiag diagnose` needs no run");
  throw EnvironmentError(
      fmt::format("{}: tensor '{}' takes {} at the shape {}; use a smaller shape", need,
                  graph::user_name(demand.largest), format_bytes(demand.largest_bytes),
                  describe(*shapes.of(demand.largest).fixed_shape())));
}

}  // namespace

size_t host_memory_bytes() {
  size_t bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGE_SIZE);
  for (const char* file :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (size_t limit = 0; std::ifstream(file) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

size_t resident_bytes() {
  size_t mapped = 0;
  size_t resident = 0;
  size_t of_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files;
  return (resident - of_files) * sysconf(_SC_PAGE_SIZE);
}

PeakMemory peak_memory(const graph::Graph& graph, const graph::Shapes& shapes) {
  const Demand demand = of_run(graph, shapes);
  return {demand.bytes, demand.weights};
}

void require_memory(const graph::Graph& graph, const graph::Shapes& shapes,
                    std::optional<size_t> gpu_bytes) {
  if (gpu_bytes) require(of_run(graph, shapes), shapes, "the GPU", *gpu_bytes);
  require(gpu_bytes ? of_inputs(graph, shapes) : of_run(graph, shapes), shapes, "this machine",
          host_memory_bytes());
}

}  // namespace ortdiag::inputs
