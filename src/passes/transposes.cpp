// Transpose(f(Transpose(x))) -> Transpose(f(x)), or f(x) if the two cancel. Each Transpose is a
// sweep over the tensor.
#include <algorithm>
#include <ranges>

#include "context.hpp"
#include "ortdiag/graph/traits.hpp"

namespace ortdiag::passes {
namespace {

std::optional<Shape> order_of(const Context& c, const Node& transpose) {
  const std::optional<Exprs>& shape = c.shape(transpose.input(0));
  if (!shape && !transpose.op.has("perm")) return std::nullopt;
  return graph::transpose_order(transpose.op, shape ? shape->size() : 0);
}

bool ignores_layout(const Context& c, const Node& node) {
  return node.op.is(Trait::Elementwise) && c.only_reader(node.output()) &&
         c.same_shape(node.input(0), node.output()) &&
         std::ranges::all_of(node.inputs | std::views::drop(1), [&](const std::string& input) {
           return input.empty() || c.number(input);
         });
}

Rewrite merge_transposes(const Context& c, const Node& node) {
  constexpr size_t kLongestChain = 8;
  const std::optional<Shape> second = node.op.is("Transpose") ? order_of(c, node) : std::nullopt;
  if (!second) return NoMatch{};
  if (std::ranges::is_sorted(*second)) return c.patch(node).gives(node.input(0));

  std::vector<const Node*> between;
  std::optional<NodeId> before = c.graph.producer(node.input(0));
  while (before && c.graph.node(*before).parent == node.parent && between.size() < kLongestChain &&
         ignores_layout(c, c.graph.node(*before))) {
    before = c.graph.producer(between.emplace_back(&c.graph.node(*before))->input(0));
  }
  const std::optional<Shape> first = before && c.graph.node(*before).op.is("Transpose")
                                         ? order_of(c, c.graph.node(*before))
                                         : std::nullopt;
  if (!first || first->size() != second->size()) return NoMatch{};
  Shape order;
  for (const int64_t axis : *second) order.push_back((*first)[resolve_axis(axis, first->size())]);
  const bool cancels = std::ranges::is_sorted(order);
  if (!cancels && !between.empty() && !c.only_reader(c.graph.node(*before).output()))
    return NoMatch{};

  Patch patch = c.patch(node);
  patch.absorbed = {*before};
  std::string x = c.graph.node(*before).input(0);
  for (const Node* step : between | std::views::reverse) {
    std::vector<std::string> inputs = step->inputs;
    inputs[0] = x;
    x = patch.add(step->op, std::move(inputs), 1)[0];
  }
  return patch.gives(cancels ? x : patch.transpose(x, order));
}

}  // namespace

const Pass kTransposes{.name = "transposes",
                       .summary = "Merges and cancels pairs of Transposes.",
                       .propose = each_node<merge_transposes>,
                       .details = R"md(
Up to eight elementwise nodes may lie between the two.
)md",
                       .example = {18, R"(
g (float[N, 3] x) => (y) {
  turned = Transpose(x)
  positive = Relu(turned)
  y = Transpose(positive)
}
)"}};

}  // namespace ortdiag::passes
