// 0.5 * x * (1 + erf(x / sqrt(2))), or with tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)) for the erf.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "ortdiag/graph/match.hpp"
#include "ortdiag/graph/patterns.hpp"

namespace ortdiag::graph {
namespace {

// Walks back from a tensor, collecting the nodes that serve nothing else.
struct Walk {
  const Matcher& m;
  std::vector<NodeId> nodes;

  const Node* take(const std::string& tensor, std::string_view type) {
    const Node* node = m.only_reader(tensor) ? m.made_by(tensor, type) : nullptr;
    if (node) nodes.push_back(m.id_of(*node));
    return node;
  }

  // What was multiplied by `factor` to give the tensor; "" if nothing was.
  std::string unscaled(const std::string& tensor, double factor) {
    if (const Node* divide = take(tensor, "Div"))
      return m.is_about(divide->input(1), 1 / factor) ? divide->input(0) : "";
    const Node* times = take(tensor, "Mul");
    for (size_t side = 0; times && side < 2; ++side) {
      if (m.is_about(times->input(side), factor)) return times->input(1 - side);
    }
    return "";
  }

  bool is_cube(const std::string& tensor, const std::string& x) {
    if (const Node* power = take(tensor, "Pow"))
      return power->input(0) == x && m.number(power->input(1)) == 3.0;
    const Node* outer = take(tensor, "Mul");
    const Node* inner = outer && std::ranges::count(outer->inputs, x) == 1
                            ? take(Matcher::other_input(*outer, x), "Mul")
                            : nullptr;
    return inner && std::ranges::count(inner->inputs, x) == 2;
  }

  // x * sqrt(2 / pi) * (1 + 0.044715 * x * x), as Hugging Face's gelu_fast has it.
  std::string factored_argument(const std::string& tensor) {
    const Node* product = take(tensor, "Mul");
    for (size_t side = 0; product && side < 2; ++side) {
      Walk attempt = *this;
      const std::string x = attempt.unscaled(product->input(side), std::sqrt(2 / std::numbers::pi));
      const Node* sum = x.empty() ? nullptr : attempt.take(product->input(1 - side), "Add");
      if (!sum) continue;
      const size_t one = m.number(sum->input(0)) == 1.0 ? 0 : 1;
      const Node* square =
          m.number(sum->input(one)) == 1.0 ? attempt.take(sum->input(1 - one), "Mul") : nullptr;
      if (!square || std::ranges::count(square->inputs, x) != 1 ||
          attempt.unscaled(Matcher::other_input(*square, x), 0.044715) != x)
        continue;
      nodes = attempt.nodes;
      return x;
    }
    return "";
  }

  std::string tanh_argument(const std::string& tensor) {
    Walk factored = *this;
    if (std::string x = factored.factored_argument(tensor); !x.empty()) {
      nodes = factored.nodes;
      return x;
    }
    const Node* sum = take(unscaled(tensor, std::sqrt(2 / std::numbers::pi)), "Add");
    for (size_t side = 0; sum && side < 2; ++side) {
      Walk attempt = *this;
      if (!attempt.is_cube(attempt.unscaled(sum->input(side), 0.044715), sum->input(1 - side)))
        continue;
      nodes = attempt.nodes;
      return sum->input(1 - side);
    }
    return "";
  }
};

}  // namespace

std::optional<Gelu> match_gelu(const Graph& graph, const Shapes& shapes, NodeId id) {
  const Matcher m{graph, shapes};
  const Node& curve = graph.node(id);
  if (!curve.op.is("Erf") && !curve.op.is("Tanh")) return std::nullopt;
  const Node* shifted = m.next(&curve, "Add");
  const Node* last = m.next(shifted, "Mul");
  if (!last || m.number(Matcher::other_input(*shifted, curve.output())) != 1.0) return std::nullopt;
  Walk walk{m, {id, m.id_of(*shifted), m.id_of(*last)}};
  const std::string x = curve.op.is("Erf") ? walk.unscaled(curve.input(0), 1 / std::numbers::sqrt2)
                                           : walk.tanh_argument(curve.input(0));
  if (x.empty()) return std::nullopt;

  const std::string& factor = Matcher::other_input(*last, shifted->output());
  if (factor == x || m.number(factor) == 0.5) {
    const Node* second = m.next(last, "Mul");
    const std::string rest = second ? Matcher::other_input(*second, last->output()) : "";
    if (factor == x ? m.number(rest) != 0.5 : rest != x) return std::nullopt;
    walk.nodes.push_back(m.id_of(*(last = second)));
  } else if (walk.unscaled(factor, 0.5) != x) {
    return std::nullopt;
  }
  if (!m.same_shape(x, last->output())) return std::nullopt;
  std::ranges::sort(walk.nodes);
  return Gelu{{walk.nodes, x}, curve.op.is("Tanh")};
}

}  // namespace ortdiag::graph
