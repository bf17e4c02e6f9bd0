#include "ortdiag/graph/match.hpp"

#include <algorithm>
#include <cmath>

namespace ortdiag::graph {

const Node* Matcher::made_by(const std::string& tensor, std::string_view type) const {
  const std::optional<NodeId> producer = graph.producer(tensor);
  return producer && graph.node(*producer).op.is(type) ? &graph.node(*producer) : nullptr;
}

const Node* Matcher::only_reader(const std::string& tensor) const {
  const std::span<const Use> uses = graph.uses(tensor);
  const bool is_one =
      !uses.empty() && uses.front().node == uses.back().node && !graph.is_output(tensor);
  return is_one ? &graph.node(uses[0].node) : nullptr;
}

const Node* Matcher::next(const Node* node, std::string_view type) const {
  const Node* reader = node ? only_reader(node->output()) : nullptr;
  return reader && reader->op.is(type) && reader->parent == node->parent ? reader : nullptr;
}

const std::string& Matcher::other_input(const Node& node, const std::string& operand) {
  return node.input(node.input(0) == operand ? 1 : 0);
}

std::optional<double> Matcher::number(const std::string& tensor) const {
  const auto& elements = shapes.of(tensor).elements;
  return elements && elements->size() == 1 ? elements->front().number() : std::nullopt;
}

bool Matcher::is_about(const std::string& tensor, double value) const {
  const double tolerance = bits(dtype(tensor)) < 32 ? 1e-3 : 1e-5;
  return std::abs(number(tensor).value_or(NAN) - value) <= tolerance * std::abs(value);
}

const Tensor* Matcher::constant(const std::string& tensor) const {
  const Constant* found = graph.constant(tensor);
  return found && has_element_access(found->dtype()) ? found->read() : nullptr;
}

std::optional<Shape> Matcher::list(const Node& node, std::string_view attribute,
                                   size_t input) const {
  if (node.input(input).empty()) return node.op.integers(attribute);
  const std::optional<Exprs> values = shapes.of(node.input(input)).integers();
  return values ? constants(*values) : std::nullopt;
}

}  // namespace ortdiag::graph
