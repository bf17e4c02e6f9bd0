#include <fmt/format.h>

#include <algorithm>

#include "checks.hpp"

namespace ortdiag::findings {
namespace {

bool is_double(const Evidence& evidence, const std::string& tensor) {
  return evidence.shapes.of(tensor).dtype == DType::Double;
}

// Where the first of these nodes gets float64 from.
std::string origin_in_words(const Evidence& evidence, NodeId first) {
  for (const std::string& input : evidence.graph().node(first).inputs) {
    if (!is_double(evidence, input) || evidence.graph().producer(input)) continue;
    const graph::Value* value = evidence.graph().value(input);
    return fmt::format("the {} {}", value && value->is_initializer ? "constant" : "input",
                       quoted(input));
  }
  return node_label(evidence, first);
}

void check_fp64_leak(const Evidence& evidence, Findings& findings) {
  const std::vector<NodeId> nodes =
      select_nodes(evidence, [&](const graph::Node& node, const placement::PlacedNode& placed) {
        const auto holds_double = [&](const std::string& tensor) {
          return is_double(evidence, tensor);
        };
        return !placed.is_shape_arithmetic() && (std::ranges::any_of(node.inputs, holds_double) ||
                                                 std::ranges::any_of(node.outputs, holds_double));
      });
  std::vector<NodeId> on_cuda;
  std::vector<NodeId> for_type;
  for (const NodeId id : nodes) {
    const std::optional<placement::Fallback>& fallback = evidence.placement.nodes[id].fallback;
    if (!fallback) on_cuda.push_back(id);
    if (fallback && fallback->reason == placement::Reason::NoKernelForType) for_type.push_back(id);
  }
  if (on_cuda.empty() && for_type.empty()) return;

  const double cost = time_of(evidence, on_cuda);
  std::string message =
      fmt::format("float64 comes in at {} and reaches {}.",
                  origin_in_words(evidence, nodes.front()), count_op_types(evidence, nodes));
  if (!for_type.empty())
    message += fmt::format(" It sends {} to the CPU.", count_op_types(evidence, for_type));
  if (!on_cuda.empty())
    message += fmt::format(" Those on the GPU take {}.", time_in_words(evidence, on_cuda));
  add(findings, kFp64Leak, severity_by_cost(evidence, cost), names_of(evidence, nodes), message,
      "Unless the model needs that precision, make it float32 at its source, which is often a "
      "NumPy array or a call of .double(), and export again.",
      on_cuda.empty() ? std::nullopt : std::optional(cost),
      on_cuda.empty() ? "" : "float64 arithmetic");
}

}  // namespace

const Rule kFp64Leak{
    .about =
        {.code = "fp64-leak",
         .title = "float64 in the model",
         .finds =
             "Nodes other than shape arithmetic that read or write float64, and where it comes "
             "in. Its cost is that of the nodes on the GPU.",
         .matters =
             "One float64 constant promotes everything after it. Many CUDA kernels do not take "
             "float64, it doubles the memory traffic, and most cards compute it at a 32nd or a "
             "64th of their float32 rate.",
         .remedy =
             "Convert the source to float32 before exporting. `ortdiag rewrite --fp64-to-fp32` "
             "does so afterwards, at the price of that precision.",
         .passes = {&passes::kTypes, &passes::kFp32}},
    .needs = Needs::Edges,
    .check = check_fp64_leak,
    .explains_fallback = true};

}  // namespace ortdiag::findings
