#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

// For each node, whether its results follow from shapes and constants alone.
std::vector<bool> find_nodes_without_data(const graph::Graph& graph) {
  std::vector<bool> has_no_data(graph.nodes().size());
  for (NodeId id = 0; id < has_no_data.size(); ++id) {
    const graph::Node& node = graph.node(id);
    const auto is_not_data = [&](const std::string& input) {
      const std::optional<NodeId> producer = graph.producer(input);
      return producer ? has_no_data[*producer] : input.empty() || graph.constant(input) != nullptr;
    };
    has_no_data[id] = node.op.is(Trait::ReadsShape) ||
                      (!node.has_subgraphs() && std::ranges::all_of(node.inputs, is_not_data));
  }
  return has_no_data;
}

// The nodes on CUDA that build a tensor of indices.
void add_index_nodes(const Evidence& evidence, const std::string& indices,
                     std::set<NodeId>& nodes) {
  std::vector<const std::string*> pending{&indices};
  while (!pending.empty()) {
    const std::optional<NodeId> producer = evidence.graph().producer(*pending.back());
    pending.pop_back();
    if (!producer || !evidence.placement.nodes[*producer].on_cuda()) continue;
    const graph::Node& node = evidence.graph().node(*producer);
    if (node.op.is(Trait::ReadsShape) || placement::is_memcpy(node.op) ||
        !nodes.insert(*producer).second)
      continue;
    for (const std::string& input : node.inputs) pending.push_back(&input);
  }
}

void check_slice_assignment(const Evidence& evidence, Findings& findings) {
  const graph::Graph& graph = evidence.graph();
  std::vector<NodeId> scatters =
      select_nodes(evidence, [](const graph::Node& node, const placement::PlacedNode& placed) {
        return placed.on_cuda() && node.op.is("ScatterND") &&
               node.op.text("reduction", "none") == "none";
      });
  if (scatters.empty()) return;
  const std::vector<bool> has_no_data = find_nodes_without_data(graph);
  std::erase_if(scatters, [&](NodeId id) {
    const std::optional<NodeId> indices = graph.producer(graph.node(id).input(1));
    return indices ? !has_no_data[*indices] : graph.constant(graph.node(id).input(1)) == nullptr;
  });
  if (scatters.empty()) return;
  std::set<NodeId> all(scatters.begin(), scatters.end());
  for (const NodeId id : scatters) add_index_nodes(evidence, graph.node(id).input(1), all);
  const std::vector<NodeId> nodes(all.begin(), all.end());
  const double cost = time_of(evidence, nodes);
  add(findings, kSliceAssignment, severity_by_cost(evidence, cost), names_of(evidence, nodes),
      fmt::format(
          "{} exported as ScatterND, first {}, with indices that do not depend on the data. With "
          "what builds those, that takes {}.",
          counted(std::ssize(scatters), "assignment to a slice is", "assignments to slices are"),
          node_label(evidence, scatters[0]), time_in_words(evidence, nodes)),
      "In place of `x[..., :n] = y`, write `torch.cat([y, x[..., n:]], -1)`, which exports as "
      "Slice and Concat.",
      cost, "assignments to slices");
}

}  // namespace

const Rule kSliceAssignment{
    .about = {.code = "slice-assignment",
              .title = "An in-place assignment exported as ScatterND",
              .finds = "A ScatterND on CUDA whose indices come from shapes and constants alone.",
              .matters = "ONNX has no assignment, so the exporter builds an int64 index for every "
                         "axis of every element written. "
                         "That tensor can be many times the size of the data, and with open sizes "
                         "it is built on every run.",
              .remedy = "Join the new and the kept parts with a concatenation.",
              .passes = {&passes::kSliceAssignment},
              .cues = {"only guarantees to be correct if indices are not duplicated"}},
    .needs = Needs::Edges,
    .check = check_slice_assignment};

}  // namespace ortdiag::findings
