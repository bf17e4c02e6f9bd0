#include <fmt/format.h>

#include <set>

#include "ortdiag/core/text.hpp"
#include "ortdiag/graph/patterns.hpp"
#include "spelled_layers.hpp"

namespace ortdiag::findings {
namespace {

// These look through a Memcpy node, since a piece may have fallen back.
std::optional<NodeId> made_by(const graph::Graph& graph, const std::string& tensor,
                              std::string_view type) {
  const std::optional<NodeId> producer = graph.producer(tensor);
  if (!producer) return std::nullopt;
  const graph::Node& node = graph.node(*producer);
  if (placement::is_memcpy(node.op)) return made_by(graph, node.input(0), type);
  return node.op.is(type) ? producer : std::nullopt;
}

std::optional<NodeId> only_reader(const graph::Graph& graph, NodeId id, std::string_view type) {
  const std::span<const graph::Use> uses = graph.uses(graph.node(id).output());
  if (uses.size() != 1) return std::nullopt;
  const Operation& op = graph.node(uses[0].node).op;
  if (placement::is_memcpy(op)) return only_reader(graph, uses[0].node, type);
  return op.is(type) ? std::optional(uses[0].node) : std::nullopt;
}

// The nodes of one GroupNorm as PyTorch exports it; none if this is not the middle of one. Unlike a
// rewrite, a report need not know its constants.
std::vector<NodeId> match(const graph::Graph& graph, NodeId norm) {
  if (!graph.node(norm).op.is("InstanceNormalization")) return {};
  const std::optional<NodeId> grouping = made_by(graph, graph.node(norm).inputs[0], "Reshape");
  const std::optional<NodeId> restoring = only_reader(graph, norm, "Reshape");
  if (!grouping || !restoring) return {};
  std::vector<NodeId> nodes{*grouping, norm};
  // With fixed shapes there is no Shape node, and without affine parameters no Mul or Add.
  if (const auto shape = made_by(graph, graph.node(*restoring).inputs.back(), "Shape"))
    nodes.push_back(*shape);
  nodes.push_back(*restoring);
  for (const char* type : {"Mul", "Add"}) {
    const std::optional<NodeId> next = only_reader(graph, nodes.back(), type);
    if (!next) break;
    nodes.push_back(*next);
  }
  return nodes;
}

constexpr const char* kRemedy =
    "Replace those that have an even number of channels per group, 512 at most, with one "
    "com.microsoft.GroupNorm between two Transposes. It runs on CUDA only and takes 4-D "
    "channels-last data, so merge two axes of a volume first. Do not raise the opset to get "
    "GroupNormalization: that has no CUDA kernel.";

void check_exported(const Evidence& evidence, Findings& findings) {
  std::vector<NodeId> nodes;
  std::vector<NodeId> norms;
  std::vector<std::string> spelling;
  bool alike = true;
  for (NodeId id = 0; id < evidence.placement.nodes.size(); ++id) {
    const std::vector<NodeId> parts = match(evidence.graph(), id);
    if (parts.empty()) continue;
    alike = alike && (spelling.empty() || spelling.size() == parts.size());
    if (parts.size() > spelling.size()) spelling = op_types_of(evidence, parts);
    nodes.insert(nodes.end(), parts.begin(), parts.end());
    norms.push_back(id);
  }
  if (norms.empty()) return;

  std::string message =
      fmt::format("{} exported as {}{} nodes{} ({}). Together they take {}",
                  counted(std::ssize(norms), "GroupNorm was", "GroupNorms were"),
                  alike ? "" : "up to ", spelling.size(), norms.size() > 1 ? " each" : "",
                  listed(spelling), time_in_words(evidence, nodes));
  if (evidence.placement.nodes[norms[0]].on_cuda() &&
      is_costly(evidence, time_of(evidence, norms))) {
    message += fmt::format(
        "; InstanceNormalization alone takes {}, because its cuDNN routine gives each group to one "
        "thread block",
        format_share(time_of(evidence, norms), users_time(evidence)));
  }
  const double cost = time_of(evidence, nodes);
  add(findings, kDecomposedGroupNorm, severity_by_cost(evidence, cost), names_of(evidence, nodes),
      message + ".", kRemedy, cost, "GroupNorms exported in pieces");
}

// The nodes that ONNX Runtime put in the place of one of the user's, found by the tensors that the
// user's graph lacks.
std::vector<NodeId> expansion_ending_at(const Evidence& evidence, NodeId last) {
  std::set<NodeId> found{last};
  std::vector<NodeId> pending{last};
  while (!pending.empty()) {
    const graph::Node& node = evidence.graph().node(pending.back());
    pending.pop_back();
    for (const std::string& input : node.inputs) {
      const std::optional<NodeId> producer = evidence.graph().producer(input);
      if (producer && !evidence.original.producer(input) && found.insert(*producer).second)
        pending.push_back(*producer);
    }
  }
  std::erase_if(found,
                [&](NodeId id) { return placement::is_memcpy(evidence.graph().node(id).op); });
  return {found.begin(), found.end()};
}

std::vector<NodeId> match_others(const Evidence& evidence, NodeId id) {
  const graph::Node& node = evidence.graph().node(id);
  const std::optional<NodeId> origin = evidence.original.producer(node.output());
  if (origin && evidence.original.node(*origin).op.is("GroupNormalization") &&
      !node.op.is("GroupNormalization"))
    return expansion_ending_at(evidence, id);
  const auto layer = node.op.is("ReduceMean")
                         ? graph::match_group_norm(evidence.graph(), evidence.shapes, id)
                         : std::nullopt;
  return layer ? layer->nodes : std::vector<NodeId>();
}

void check_decomposed_group_norm(const Evidence& evidence, Findings& findings) {
  check_exported(evidence, findings);
  report_spelled_layers(
      evidence, findings, kDecomposedGroupNorm, "GroupNorm",
      [&](NodeId id) { return match_others(evidence, id); }, kRemedy);
}

}  // namespace

const Rule kDecomposedGroupNorm{
    .about =
        {.code = "decomposed-groupnorm",
         .title = "GroupNorm in pieces",
         .finds = "GroupNorm as exporters spell it, around an InstanceNormalization or a pair of "
                  "means, and the standard GroupNormalization, which has no kernel and is expanded "
                  "into 29 nodes.",
         .matters =
             "ONNX Runtime fuses none of these. The tensor is read and written several times, "
             "and cuDNN gives each group of an InstanceNormalization to one thread block, so a "
             "few large groups leave most of the GPU idle.",
         .remedy = "The default rewrite computes a large one row by row, in standard operators. "
                   "`--fuse` uses com.microsoft's GroupNorm, which runs only on CUDA.",
         .passes = {&passes::kGroupNorm, &passes::kGroupNormRows}},
    .needs = Needs::Edges,
    .check = check_decomposed_group_norm};

}  // namespace ortdiag::findings
