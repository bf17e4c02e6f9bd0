#include "islands.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "build_copies.hpp"

namespace ortdiag::report {
namespace {

using graph::NodeId;

std::vector<std::pair<size_t, size_t>> edges_of(const graph::Graph& graph,
                                                std::span<const NodeId> members,
                                                std::span<const size_t> index) {
  std::set<std::pair<size_t, size_t>> edges;
  for (const NodeId id : members) {
    for (const std::string& input : graph.node(id).inputs) {
      if (const auto producer = real_producer(graph, input))
        edges.emplace(index[*producer], index[id]);
    }
    for (const std::string& output : graph.node(id).outputs) {
      for (const NodeId reader : real_readers(graph, output))
        edges.emplace(index[id], index[reader]);
    }
  }
  return {edges.begin(), edges.end()};
}

// For each node, its index in Report::copies if it is a Memcpy node, else in Report::nodes.
std::vector<size_t> indices_in_report(const graph::Graph& graph) {
  std::vector<size_t> indices;
  std::array<size_t, 2> next{};
  for (const graph::Node& node : graph.nodes())
    indices.push_back(next[placement::is_memcpy(node.op) ? 1 : 0]++);
  return indices;
}

}  // namespace

std::vector<Island> find_islands(const placement::Placement& placement,
                                 std::span<const timeline::Copy> copies) {
  const graph::Graph& graph = placement.graph();
  const std::vector<size_t> index = indices_in_report(graph);
  std::vector<std::optional<size_t>> copy_at(placement.nodes.size());
  for (size_t i = 0; i < copies.size(); ++i) {
    if (copies[i].kind == timeline::CopyKind::Internal && copies[i].node)
      copy_at[*copies[i].node] = i;
  }

  std::vector<Island> islands;
  std::vector<bool> is_taken(placement.nodes.size());
  for (NodeId first = 0; first < placement.nodes.size(); ++first) {
    if (is_taken[first] || placement.nodes[first].on_cuda()) continue;
    is_taken[first] = true;
    std::vector<NodeId> members{first};
    std::set<size_t> around;
    for (size_t next = 0; next < members.size(); ++next) {
      for (const NodeId other : findings::neighbours(graph, members[next])) {
        if (copy_at[other]) around.insert(*copy_at[other]);
        if (is_taken[other] || placement.nodes[other].on_cuda()) continue;
        is_taken[other] = true;
        members.push_back(other);
      }
    }
    std::ranges::sort(members);
    Island& island = islands.emplace_back(
        Island{.copies = {around.begin(), around.end()},
               .edges = edges_of(graph, members, index),
               .is_shape_arithmetic = std::ranges::all_of(
                   members, [&](NodeId id) { return placement.nodes[id].is_shape_arithmetic(); })});
    for (const NodeId id : members) island.nodes.push_back(index[id]);
  }
  return islands;
}

}  // namespace ortdiag::report
