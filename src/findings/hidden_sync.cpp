#include <fmt/format.h>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

void check_sizes(const Evidence& evidence, Findings& findings) {
  const std::vector<NodeId> nodes =
      select_nodes(evidence, [](const graph::Node& node, const placement::PlacedNode& placed) {
        return placed.on_cuda() && node.op.is(Trait::ReadsBack);
      });
  placement::Effort effort;
  int64_t classes = 0;
  for (const NodeId id : nodes) {
    effort.add(evidence.kernels[id].effort, evidence.totals[id].calls);
    const graph::Node& node = evidence.graph().node(id);
    const std::optional<graph::Exprs>& scores = evidence.sized.of(node.input(1)).shape;
    if (node.op.is("NonMaxSuppression") && scores && scores->size() == 3)
      classes = std::max(classes, (*scores)[1].constant().value_or(1));
  }
  if (effort.waits == 0) return;
  std::string message = fmt::format(
      "The host waits for the GPU {} per run, to learn the size of a result ({}). No Memcpy node "
      "shows this.",
      effort.waits == 1 ? "once" : counted(effort.waits, "time"), count_op_types(evidence, nodes));
  if (classes <= 1) {
    return add(
        findings, kHiddenSync, Severity::Info, names_of(evidence, nodes), message,
        "Keep sizes fixed: mask with Where rather than indexing by a condition, or take a constant "
        "number with TopK. At the end of a model the wait costs little, since the outputs need one "
        "anyway.");
  }
  message += fmt::format(
      " NonMaxSuppression goes through its {} classes one by one, which makes {} launches in all "
      "and takes {}.",
      classes, effort.launches, time_in_words(evidence, nodes));
  const double cost = time_of(evidence, nodes);
  constexpr int64_t kManyWaits = 100;
  add(findings, kHiddenSync,
      effort.waits >= kManyWaits ? Severity::Warning : severity_by_cost(evidence, cost),
      names_of(evidence, nodes), message,
      "Suppress all as one class: keep each box's best class, and shift the box by that class "
      "times the image's size, so that classes never overlap.",
      cost, "NonMaxSuppression, class by class");
}

void check_conditions(const Evidence& evidence, Findings& findings) {
  const graph::Graph& graph = evidence.graph();
  const std::vector<NodeId> nodes =
      select_nodes(evidence, [&](const graph::Node& node, const placement::PlacedNode& /*placed*/) {
        const std::optional<NodeId> producer = graph.producer(node.input(0));
        return node.op.is("If") && producer && graph.node(*producer).op.is("MemcpyToHost");
      });
  if (nodes.empty()) return;
  add(findings, kHiddenSync, Severity::Info, names_of(evidence, nodes),
      fmt::format(
          "The host waits for the GPU to learn which branch to take, at {}.",
          nodes.size() == 1 ? node_label(evidence, nodes[0]) : count_op_types(evidence, nodes)),
      "Export one model for each setting, or feed the condition itself as a boolean input. If both "
      "branches are cheap, compute both and choose with Where.");
}

void check_branch_copies(const Evidence& evidence, Findings& findings) {
  std::vector<NodeId> nodes;
  std::vector<std::string> tensors;
  double cost = 0;
  bool is_whole = true;
  for (size_t i = 0; i < evidence.sized_run.copies.size(); ++i) {
    const timeline::Copy& copy = evidence.sized_run.copies[i];
    if (copy.kind != timeline::CopyKind::Implicit || copy.to_device || !copy.node ||
        !evidence.graph().node(*copy.node).op.is("If") ||
        evidence.graph().enclosing_loop(*copy.node))
      continue;
    if (nodes.empty() || nodes.back() != *copy.node) nodes.push_back(*copy.node);
    tensors.push_back(copy.tensor ? quoted(*copy.tensor) : "a tensor");
    cost += evidence.time.by_copy[i];
    is_whole = is_whole && is_sized(evidence, copy);
  }
  if (nodes.empty()) return;
  add(findings, kHiddenSync, severity_by_cost(evidence, cost), names_of(evidence, nodes),
      fmt::format("The host waits for the GPU and downloads {} for a branch of an If, which takes "
                  "{}. No Memcpy node shows this.",
                  list_some(tensors), cost_in_words(evidence, cost, is_whole)),
      "Remove the If, by fixing the shape or the setting that it tests, or keep its branches on "
      "the GPU.",
      cost, "downloads for branches");
}

void check_hidden_sync(const Evidence& evidence, Findings& findings) {
  check_sizes(evidence, findings);
  check_conditions(evidence, findings);
  check_branch_copies(evidence, findings);
}

}  // namespace

const Rule kHiddenSync{
    .about =
        {.code = "hidden-sync",
         .title = "The host waits for the GPU in the middle of a run",
         .finds =
             "NonZero, Compress and NonMaxSuppression, which read back their result's size, the "
             "last up to three times for each class; an If "
             "whose condition is computed on the GPU; and a branch that needs a GPU tensor on the "
             "host.",
         .matters =
             "The host normally queues work far ahead of the GPU. Each wait empties that queue, "
             "so the launches after it are no longer hidden. ONNX Runtime's profiler charges "
             "all the earlier GPU work to the node that waits.",
         .remedy =
             "Keep sizes and conditions independent of the data. `ortdiag rewrite` turns a small "
             "If into Where, which computes both branches.",
         .passes = {&passes::kBranches, &passes::kSelect}},
    .needs = Needs::Edges,
    .check = check_hidden_sync};

}  // namespace ortdiag::findings
