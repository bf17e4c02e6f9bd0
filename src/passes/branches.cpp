// If<then, else>(true) -> then.
#include "context.hpp"

namespace ortdiag::passes {
namespace {

Rewrite inline_known_branch(const Context& c, const Node& node) {
  const std::optional<double> condition = node.op.is("If") ? c.number(node.input(0)) : std::nullopt;
  if (!condition || node.subgraphs.size() != 2) return NoMatch{};
  const size_t taken = node.branch_for(*condition != 0);
  Patch patch = c.patch(node);
  for (const NodeId id : nodes_of(c.graph, c.id_of(node), taken)) patch.hoist(id);
  return patch.gives(node.subgraphs[taken].outputs);
}

}  // namespace

const Pass kBranches{.name = "branches",
                     .summary = "Inlines an If whose condition is known.",
                     .propose = each_node<inline_known_branch>,
                     .example = {18, R"(
g (float[N] x) => (y) <bool training = {0}> {
  y = If(training) <then_branch = a () => (float[N] p) { p = Exp(x) },
                    else_branch = b () => (float[N] q) { q = Neg(x) }>
}
)"}};

}  // namespace ortdiag::passes
