#include "ortdiag/graph/peak_memory.hpp"

#include <algorithm>
#include <numeric>

namespace ortdiag::graph {
namespace {

// The nodes from which and through which a tensor holds memory.
struct Lifetime {
  const std::string* tensor;
  double bytes;
  NodeId first;
  NodeId last;
};

// A view keeps its input's memory alive, so the nodes are visited from the last.
std::vector<Lifetime> find_lifetimes(const Graph& graph, const Shapes& shapes,
                                     const std::function<bool(NodeId)>& is_counted) {
  const NodeId end = graph.nodes().size();
  std::vector<NodeId> last_use_of_view(end);
  std::vector<Lifetime> lifetimes;
  for (NodeId id = end; id-- > 0;) {
    const Node& node = graph.node(id);
    for (const std::string& output : node.outputs) {
      const bool is_output = graph.is_output(output);
      NodeId last = id;
      if (is_output) last = node.parent ? graph.end_of(*node.parent) - 1 : end;
      for (const Use& use : graph.uses(output))
        last = std::max({last, use.node, last_use_of_view[use.node]});
      if (node.op.is(Trait::View) && !is_output) {
        last_use_of_view[id] = last;
      } else if (is_counted(id) && (is_output || !graph.uses(output).empty())) {
        // Control flow takes over its subgraphs' results when they end.
        lifetimes.push_back({&output, bytes_of(shapes.of(output)),
                             node.has_subgraphs() ? graph.end_of(id) : id,
                             std::max(last, graph.end_of(id) - 1)});
      }
    }
  }
  std::ranges::reverse(lifetimes);
  return lifetimes;
}

}  // namespace

double bytes_of(const Inferred& tensor) {
  const std::optional<Shape> shape = tensor.fixed_shape();
  if (!shape) return 0;
  return std::accumulate(shape->begin(), shape->end(), bits(tensor.dtype) / 8.0,
                         [](double bytes, int64_t length) {
                           return bytes * static_cast<double>(std::max<int64_t>(length, 0));
                         });
}

PeakMemory peak_memory(const Graph& graph, const Shapes& shapes,
                       const std::function<bool(NodeId)>& is_counted) {
  const NodeId end = graph.nodes().size();
  const auto is_read = [&](const std::string& tensor) {
    return std::ranges::any_of(graph.uses(tensor), is_counted, &Use::node);
  };
  PeakMemory peak;
  for (const auto& [name, value] : graph.values) {
    if (!value.is_initializer || !is_read(name)) continue;
    peak.weights +=
        value.constant ? static_cast<double>(value.constant->bytes()) : bytes_of(shapes.of(name));
  }

  std::vector<Lifetime> lifetimes = find_lifetimes(graph, shapes, is_counted);
  for (const std::string& input : graph.inputs) {
    if (is_read(input)) lifetimes.push_back({&input, bytes_of(shapes.of(input)), 0, end});
  }
  std::vector<double> change(end + 2);
  for (const Lifetime& lifetime : lifetimes) {
    change[lifetime.first] += lifetime.bytes;
    change[lifetime.last + 1] -= lifetime.bytes;
    if (lifetime.bytes == 0 && !shapes.of(*lifetime.tensor).fixed_shape()) peak.is_whole = false;
  }
  std::vector<double> alive(change.size());
  std::partial_sum(change.begin(), change.end(), alive.begin());
  const NodeId fullest = std::ranges::max_element(alive) - alive.begin();
  peak.bytes = peak.weights + alive[fullest];
  for (const Lifetime& lifetime : lifetimes) {
    if (lifetime.first <= fullest && fullest <= lifetime.last)
      peak.tensors.push_back({*lifetime.tensor, lifetime.bytes});
  }
  std::ranges::stable_sort(peak.tensors, std::greater(), &LiveTensor::bytes);
  return peak;
}

}  // namespace ortdiag::graph
