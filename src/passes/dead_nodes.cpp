// Every change drops the nodes that it leaves unread. This finds those that the model came with.
#include <algorithm>

#include "pass.hpp"

namespace ortdiag::passes {

Rewrite drop_dead_node(const Context& c, const Node& node) {
  const auto is_read = [&](const std::string& output) {
    return !c.graph.uses(output).empty() || c.graph.is_output(output);
  };
  if (std::ranges::any_of(node.outputs, is_read)) return NoMatch{};
  return c.patch(node);
}

}  // namespace ortdiag::passes
