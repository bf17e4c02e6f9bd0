// Every change drops the nodes that it leaves unread. This finds those that the model came with.
#include <algorithm>

#include "context.hpp"

namespace ortdiag::passes {
namespace {

Rewrite drop_dead_node(const Context& c, const Node& node) {
  const auto is_read = [&](const std::string& output) {
    return !c.graph.uses(output).empty() || c.graph.is_output(output);
  };
  if (std::ranges::any_of(node.outputs, is_read)) return NoMatch{};
  return c.patch(node);
}

}  // namespace

const Pass kDeadNodes{.name = "dead-nodes",
                      .summary = "Removes nodes that no output needs.",
                      .propose = each_node<drop_dead_node>,
                      .example = {18, R"(
g (float[N] x) => (y) {
  unused = Exp(x)
  y = Neg(x)
}
)"}};

}  // namespace ortdiag::passes
