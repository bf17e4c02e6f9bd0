#include <fmt/format.h>

#include <algorithm>

#include "checks.hpp"

namespace ortdiag::findings {
namespace {

void check_input_on_cpu(const Evidence& evidence, Findings& findings) {
  const auto is_open_input = [&](const std::string& tensor) {
    return !evidence.graph().producer(tensor) && !evidence.graph().constant(tensor) &&
           is_floating(evidence.shapes.of(tensor).dtype) && varies(evidence, tensor);
  };
  const std::vector<NodeId> nodes =
      select_nodes(evidence, [&](const graph::Node& node, const placement::PlacedNode& placed) {
        return placed.is_shape_arithmetic() && std::ranges::any_of(node.inputs, is_open_input) &&
               varies(evidence, node.output());
      });
  if (nodes.empty()) return;
  add(findings, kInputOnCpu, Severity::Info, names_of(evidence, nodes),
      fmt::format(
          "ONNX Runtime takes {} for shape arithmetic and keeps it on the CPU, though it works on "
          "an input's data. That is cheap at these sizes, and grows with the input.",
          nodes.size() == 1 ? node_label(evidence, nodes[0]) : count_op_types(evidence, nodes)),
      "Check your largest shape with --dim. If it is a cpu-fallback there, export with fixed input "
      "shapes, or apply the value that comes from a shape after the first operator on the GPU.");
}

}  // namespace

const Rule kInputOnCpu{
    .about =
        {.code = "input-on-cpu",
         .title = "An input that the rule for shape arithmetic pulls onto the CPU",
         .finds =
             "Nodes that combine a floating-point input of open size with a value from a shape, "
             "while they touch 64 kB or less. Above that they are a `cpu-fallback`.",
         .matters =
             "The rule counts every input of the model as cheap to read on the CPU, whatever "
             "its size. So `x * x.shape[0]` on an input runs on the CPU.",
         .remedy = "Fix the input's shape, or let an operator on the GPU read the input first.",
         .passes = {&passes::kHostScalars, &passes::kShapes}},
    .needs = Needs::Edges,
    .check = check_input_on_cpu};

}  // namespace ortdiag::findings
