#include "standardize.hpp"

namespace ortdiag::graph {

std::optional<LayerNorm> match_layer_norm(const Graph& graph, const Shapes& shapes, NodeId id) {
  const Matcher m{graph, shapes};
  std::optional<LayerNorm> norm = match_standardize(m, graph.node(id));
  if (!norm || match_group_norm(graph, shapes, id)) return std::nullopt;
  const Exprs normalized(m.shape(norm->input)->end() + norm->axis, m.shape(norm->input)->end());
  for (const auto& [type, parameter] :
       {std::pair("Mul", &norm->scale), std::pair("Add", &norm->bias)}) {
    const Node& last = graph.node(norm->nodes.back());
    const Node* next = m.next(&last, type);
    if (!next) break;
    const std::string& operand = Matcher::other_input(*next, last.output());
    if (!graph.constant(operand) || m.shape(operand) != normalized) break;
    *parameter = operand;
    norm->nodes.push_back(m.id_of(*next));
  }
  return norm;
}

}  // namespace ortdiag::graph
