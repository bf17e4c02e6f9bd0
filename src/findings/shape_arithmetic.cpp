#include <fmt/format.h>

#include <algorithm>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

void report_remaining(const Evidence& evidence, Findings& findings,
                      const std::vector<NodeId>& nodes) {
  const graph::Graph& graph = evidence.graph();
  const int64_t copies =
      std::ranges::count_if(evidence.sized_run.copies, [&](const timeline::Copy& copy) {
        if (copy.kind != timeline::CopyKind::Internal || !copy.node) return false;
        const auto producer = graph.producer(graph.node(*copy.node).inputs[0]);
        return producer && evidence.placement.nodes[*producer].is_shape_arithmetic();
      });
  const double cost = time_of(evidence, nodes);
  // Each takes a few microseconds, so it takes many to matter.
  constexpr size_t kMany = 100;
  constexpr double kMuchOfAnyRun = 500;
  const bool adds_up =
      nodes.size() >= kMany &&
      (is_incomplete(evidence) ? cost >= kMuchOfAnyRun : is_costly(evidence, cost));
  std::string effect = "adds " + time_in_words(evidence, nodes);
  if (evidence.has_edges)
    effect = fmt::format("causes {} and {}",
                         copies == 0 ? "no copy" : counted(copies, "small upload"), effect);
  Remedy remedy =
      adds_up || copies > 0
          ? "Export with fixed input shapes, which lets ONNX Runtime fold most of it away."
          : Remedy::optional("Nothing to change.");
  remedy.text +=
      " These nodes are enough to set off the warning \"Some nodes were not assigned to the "
      "preferred execution providers\".";
  add(findings, kShapeArithmetic, Severity::Info, names_of(evidence, nodes),
      fmt::format(
          "Shape arithmetic on the CPU ({}) {}: ONNX Runtime keeps it there on purpose{}. "
          "It {}.",
          count_op_types(evidence, nodes), adds_up ? "matters only by its amount" : "is harmless",
          has_finding(findings, kInputOnCpu) ? "" : ", and it only handles tensor sizes", effect),
      remedy, cost, adds_up ? "a great deal of shape arithmetic" : "");
}

void report_removed(const Evidence& evidence, Findings& findings) {
  std::vector<std::string> names;
  std::vector<std::string> types;
  for (const graph::Node& node : evidence.seen.model->optimized_away) {
    names.push_back(graph::user_name(node.name));
    types.push_back(node.op.type);
  }
  add(findings, kShapeArithmetic, Severity::Info, names,
      fmt::format("Shape arithmetic ({}) is forced to the CPU only when graph optimizations are "
                  "off. It is harmless, and ONNX Runtime removes it at its default level.",
                  tallied(types)),
      Remedy::optional("Nothing to change: leave graph_optimization_level at its default."), 0.0);
}

void check_shape_arithmetic(const Evidence& evidence, Findings& findings) {
  std::vector<NodeId> nodes;
  for (NodeId id = 0; id < evidence.placement.nodes.size(); ++id) {
    if (evidence.placement.nodes[id].is_shape_arithmetic()) nodes.push_back(id);
  }
  if (!nodes.empty()) report_remaining(evidence, findings, nodes);
  if (!evidence.seen.model->optimized_away.empty()) report_removed(evidence, findings);
}

}  // namespace

const Rule kShapeArithmetic{
    .about =
        {.code = "shape-arithmetic",
         .title = "Shape arithmetic on the CPU, which is harmless",
         .finds =
             "Nodes that compute sizes from a Shape, and that ONNX Runtime keeps on the CPU on "
             "purpose. This is also their reason in the list of nodes. Never a warning.",
         .matters = "It rarely does. Each takes a microsecond or two while the GPU works, and the "
                    "result is needed on the host anyway. They only look alarming, since they set "
                    "off ONNX Runtime's warning about unassigned nodes. Hundreds of them can add "
                    "up in a small model.",
         .remedy = "Usually nothing. Fixed input shapes let ONNX Runtime fold most of them away.",
         .passes = {&passes::kShapes},
         .is_always_named = true},
    .needs = Needs::Copies,
    .check = check_shape_arithmetic};

}  // namespace ortdiag::findings
