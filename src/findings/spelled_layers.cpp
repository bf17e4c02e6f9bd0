#include "spelled_layers.hpp"

#include <fmt/format.h>

#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {

void report_spelled_layers(const Evidence& evidence, Findings& findings, const Rule& rule,
                           const std::string& layer,
                           const std::function<std::vector<NodeId>(NodeId)>& match,
                           const std::string& remedy) {
  std::vector<NodeId> nodes;
  int64_t layers = 0;
  for (NodeId id = 0; id < evidence.placement.nodes.size(); ++id) {
    const std::vector<NodeId> parts = match(id);
    nodes.insert(nodes.end(), parts.begin(), parts.end());
    layers += parts.empty() ? 0 : 1;
  }
  if (layers == 0) return;
  const double cost = time_of(evidence, nodes);
  add(findings, rule, severity_by_cost(evidence, cost), names_of(evidence, nodes),
      fmt::format("{} left in pieces that ONNX Runtime does not fuse here ({}). They take {}.",
                  counted(layers, layer + " is", layer + "s are"), count_op_types(evidence, nodes),
                  time_in_words(evidence, nodes)),
      remedy, cost, layer + "s in pieces");
}

}  // namespace ortdiag::findings
