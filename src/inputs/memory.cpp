#include "ortdiag/inputs/memory.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/graph/peak_memory.hpp"

namespace ortdiag::inputs {
namespace {

bool may_be_skipped(const graph::Graph& graph, const graph::Node& node) {
  for (auto outer = node.parent; outer; outer = graph.node(*outer).parent) {
    if (graph.node(*outer).op.is("If")) return true;
  }
  return false;
}

graph::PeakMemory of_inputs(const graph::Graph& graph, const graph::Shapes& shapes) {
  graph::PeakMemory demand;
  for (const std::string& input : graph.inputs) {
    demand.tensors.push_back({input, graph::bytes_of(shapes.of(input))});
    demand.bytes += demand.tensors.back().bytes;
  }
  return demand;
}

graph::PeakMemory of_run(const graph::Graph& graph, const graph::Shapes& shapes) {
  return graph::peak_memory(
      graph, shapes, [&](graph::NodeId id) { return !may_be_skipped(graph, graph.node(id)); });
}

void require(const graph::PeakMemory& demand, const graph::Shapes& shapes, const char* place,
             size_t available) {
  if (demand.bytes <= static_cast<double>(available)) return;
  const std::string need =
      fmt::format("a run needs about {} of memory, and {} has {}", format_bytes(demand.bytes),
                  place, format_bytes(static_cast<double>(available)));
  const auto largest = std::ranges::max_element(demand.tensors, {}, &graph::LiveTensor::bytes);
  if (largest == demand.tensors.end() || largest->bytes == 0)
    throw EnvironmentError(need + "; `ortdiag diagnose` needs no run");
  throw EnvironmentError(
      fmt::format("{}: tensor '{}' takes {} at the shape {}; use a smaller shape", need,
                  graph::user_name(largest->name), format_bytes(largest->bytes),
                  format_shape(*shapes.of(largest->name).fixed_shape())));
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

void require_memory(const graph::Graph& graph, const graph::Shapes& shapes,
                    std::optional<size_t> gpu_bytes) {
  require(of_inputs(graph, shapes), shapes, "this machine", host_memory_bytes());
  require(of_run(graph, shapes), shapes, gpu_bytes ? "the GPU" : "this machine",
          gpu_bytes.value_or(host_memory_bytes()));
}

}  // namespace ortdiag::inputs
