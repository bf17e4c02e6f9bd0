// x / sqrt(mean(x^2) + epsilon) * scale, along the last axis, and often in float32 between two
// Casts.
#include <algorithm>

#include "ortdiag/graph/match.hpp"
#include "ortdiag/graph/patterns.hpp"

namespace ortdiag::graph {
namespace {

// The node that divides x by the root, in any of its spellings. The nodes on the way are added.
const Node* divides_by(const Matcher& m, const Node& root, const std::string& x,
                       std::vector<const Node*>& nodes) {
  const Node* reader = m.only_reader(root.output());
  if (!reader) return nullptr;
  if (reader->op.is("Div") && reader->input(0) == x) return reader;
  if (!reader->op.is("Reciprocal") && (!reader->op.is("Div") || m.number(reader->input(0)) != 1.0))
    return nullptr;
  nodes.push_back(reader);
  const Node* product = m.next(reader, "Mul");
  return product && Matcher::other_input(*product, reader->output()) == x ? product : nullptr;
}

}  // namespace

std::optional<LayerNorm> match_rms_norm(const Graph& graph, const Shapes& shapes, NodeId id) {
  const Matcher m{graph, shapes};
  const Node& mean = graph.node(id);
  const std::optional<NodeId> before =
      mean.op.is("ReduceMean") ? graph.producer(mean.input(0)) : std::nullopt;
  if (!before || mean.op.integer("keepdims", 1) != 1) return std::nullopt;
  const Node& square = graph.node(*before);
  const std::string& x = square.input(0);
  const bool squares = square.op.is("Pow") ? m.number(square.input(1)) == 2.0
                                           : square.op.is("Mul") && square.input(1) == x;
  const Exprs shape = m.shape(x).value_or(Exprs());
  const std::optional<Shape> axes = m.list(mean, "axes", 1);
  if (!squares || shape.empty() || (axes != Shape{-1} && axes != Shape{std::ssize(shape) - 1}))
    return std::nullopt;

  const Node* padded = m.next(&mean, "Add");
  const Node* root = m.next(padded, "Sqrt");
  const std::optional<double> epsilon =
      root ? m.number(Matcher::other_input(*padded, mean.output())) : std::nullopt;
  if (!epsilon) return std::nullopt;
  std::vector<const Node*> nodes{&square, &mean, padded, root};
  const Node* last = divides_by(m, *root, x, nodes);
  if (!last) return std::nullopt;
  nodes.push_back(last);

  LayerNorm norm{{.input = x}, -1, static_cast<float>(*epsilon)};
  const Node* widening = m.made_by(x, "Cast");
  if (const Node* back = m.next(last, "Cast");
      back && widening && m.dtype(back->output()) == m.dtype(widening->input(0))) {
    norm.input = widening->input(0);
    nodes.push_back(back);
  }
  const Node* scaled = m.next(nodes.back(), "Mul");
  if (!scaled || !is_floating(m.dtype(norm.input))) return std::nullopt;
  norm.scale = Matcher::other_input(*scaled, nodes.back()->output());
  if (!graph.constant(norm.scale) || m.shape(norm.scale) != Exprs{shape.back()} ||
      !m.same_shape(x, scaled->output()))
    return std::nullopt;
  nodes.push_back(scaled);
  for (const Node* node : nodes) norm.nodes.push_back(m.id_of(*node));
  return norm;
}

}  // namespace ortdiag::graph
