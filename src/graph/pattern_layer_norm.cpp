#include <algorithm>

#include "pattern_standardize.hpp"

namespace ortdiag::graph {
namespace {

// How many of the last axes it averages; 0 if it is anything else.
size_t averaged_axes(const Matcher& m, const Node* node) {
  if (!node || !node->op.is("ReduceMean") || node->op.integer("keepdims", 1) == 0) return 0;
  const auto& shape = m.shape(node->input(0));
  Shape axes = m.list(*node, "axes", 1).value_or(Shape());
  for (int64_t& axis : axes) axis = axis < 0 || !shape ? axis : axis - std::ssize(*shape);
  std::ranges::sort(axes, std::greater());
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i] != -1 - static_cast<int64_t>(i)) return 0;
  }
  return axes.size();
}

bool squares(const Matcher& m, const Node& node, const std::string& x) {
  return node.input(0) == x &&
         ((node.op.is("Pow") && m.number(node.input(1)) == 2.0) || (node.op.is("Mul") && node.input(1) == x));
}

// The nodes from variance + epsilon to the quotient.
std::vector<const Node*> match_division(const Matcher& m, const Node* padded, const std::string& centred) {
  const Node* root = m.next(padded, "Sqrt");
  const Node* divide = m.next(root, "Div");
  if (divide && divide->input(0) == centred) return {root, divide};
  std::vector<const Node*> nodes{root,
                                 divide && m.number(divide->input(0)) == 1.0 ? divide : m.next(root, "Reciprocal")};
  if (const Node* power = m.next(padded, "Pow"); power && m.number(power->input(1)) == -0.5) nodes = {power};
  const Node* scale = m.next(nodes.back(), "Mul");
  if (!scale || Matcher::other_input(*scale, nodes.back()->output()) != centred) return {};
  nodes.push_back(scale);
  return nodes;
}

}  // namespace

std::optional<LayerNorm> match_standardize(const Matcher& m, const Node& mean) {
  const size_t axes = averaged_axes(m, &mean);
  const Node* centre = axes > 0 && is_floating(m.dtype(mean.output())) ? m.next(&mean, "Sub") : nullptr;
  if (!centre || centre->input(0) != mean.input(0) || m.graph.is_output(centre->output())) return std::nullopt;
  const std::span<const Use> uses = m.graph.uses(centre->output());
  const Node* square = uses.empty() ? nullptr : &m.graph.node(uses[0].node);
  if (!square || !squares(m, *square, centre->output())) return std::nullopt;
  const Node* variance = m.next(square, "ReduceMean");
  const Node* padded = averaged_axes(m, variance) == axes ? m.next(variance, "Add") : nullptr;
  const std::optional<double> epsilon =
      padded ? m.number(Matcher::other_input(*padded, variance->output())) : std::nullopt;
  const std::vector<const Node*> division = match_division(m, padded, centre->output());
  if (!epsilon || division.empty() || !m.same_shape(division.back()->output(), mean.input(0))) return std::nullopt;

  LayerNorm norm{{{}, mean.input(0)}, -static_cast<int64_t>(axes), static_cast<float>(*epsilon)};
  for (const Node* node : {&mean, centre, square, variance, padded}) norm.nodes.push_back(m.id_of(*node));
  for (const Node* node : division) norm.nodes.push_back(m.id_of(*node));
  const auto is_inside = [&](const Use& use) { return std::ranges::count(norm.nodes, use.node) > 0; };
  return std::ranges::all_of(uses, is_inside) ? std::optional(norm) : std::nullopt;
}

std::optional<LayerNorm> match_layer_norm(const Graph& graph, const Shapes& shapes, NodeId id) {
  const Matcher m{graph, shapes};
  std::optional<LayerNorm> norm = match_standardize(m, graph.node(id));
  if (!norm || std::ssize(*m.shape(norm->input)) < -norm->axis || match_group_norm(graph, shapes, id))
    return std::nullopt;
  const Exprs normalized(m.shape(norm->input)->end() + norm->axis, m.shape(norm->input)->end());
  for (const auto& [type, parameter] : {std::pair("Mul", &norm->scale), std::pair("Add", &norm->bias)}) {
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
