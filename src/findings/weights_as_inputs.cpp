#include <fmt/format.h>

#include <algorithm>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

bool is_replaceable(const graph::Graph& graph, const std::string& tensor) {
  const graph::Value* value = graph.value(tensor);
  return value && value->is_overridable;
}

// A default for a setting, such as a threshold, is an input on purpose.
bool is_weight(const graph::Graph& graph, const std::string& tensor) {
  return std::ranges::any_of(graph.uses(tensor), [&](const graph::Use& use) {
    const Operation& op = graph.node(use.node).op;
    return use.input > 0 && (op.is(Trait::Convolution) || op.is(Trait::MatrixProduct) ||
                             op.type.ends_with("Normalization"));
  });
}

// The nodes that ONNX Runtime would fold into a convolution, or compute once, if the weights were
// constant.
bool would_fold(const Evidence& evidence, const graph::Node& node) {
  const auto is_weight_input = [&](const std::string& input) {
    return is_replaceable(evidence.original, input);
  };
  if (std::ranges::none_of(node.inputs, is_weight_input)) return false;
  const std::optional<NodeId> before = evidence.graph().producer(node.input(0));
  const bool follows_convolution = before && evidence.graph().node(*before).op.is("Conv");
  return (node.op.is("BatchNormalization") && follows_convolution) ||
         std::ranges::all_of(node.inputs, is_weight_input);
}

void check_weights_as_inputs(const Evidence& evidence, Findings& findings) {
  std::vector<std::string> listed_ones;
  bool has_weight = false;
  for (const auto& [name, value] : evidence.original.values) {
    if (!value.is_overridable) continue;
    listed_ones.push_back(quoted(name));
    has_weight = has_weight || is_weight(evidence.original, name);
  }
  if (!has_weight) return;
  std::ranges::sort(listed_ones);
  const std::vector<NodeId> nodes =
      select_nodes(evidence, [&](const graph::Node& node, const placement::PlacedNode& /*placed*/) {
        return would_fold(evidence, node);
      });
  std::string message = fmt::format(
      "The model lists {} as inputs too ({}), so ONNX Runtime cannot take these weights for "
      "constants.",
      counted(std::ssize(listed_ones), "initializer"), list_some(listed_ones));
  if (!nodes.empty())
    message += fmt::format(" It would fold away {}, and save {}.", count_op_types(evidence, nodes),
                           time_in_words(evidence, nodes));
  const double cost = time_of(evidence, nodes);
  add(findings, kWeightsAsInputs, severity_by_cost(evidence, cost), names_of(evidence, nodes),
      message,
      "Export with keep_initializers_as_inputs=False, or remove the initializers from the graph's "
      "inputs.",
      cost, "nodes that constant weights would remove");
}

}  // namespace

const Rule kWeightsAsInputs{
    .about = {.code = "weights-as-inputs",
              .title = "Weights that are listed as inputs",
              .finds = "Initializers of convolutions, matrix products and norms that are also "
                       "inputs of the graph, from IR version 4 on.",
              .matters =
                  "A caller may replace such a weight, so ONNX Runtime folds nothing that reads "
                  "it: BatchNormalization "
                  "stays apart from its convolution, and a Transpose of weights runs every time.",
              .remedy = "Take them out of the inputs, unless you do replace them.",
              .passes = {&passes::kFreezeWeights},
              .cues = {"appears in graph inputs", "will not be treated as constant"}},
    .needs = Needs::Edges,
    .check = check_weights_as_inputs};

}  // namespace ortdiag::findings
