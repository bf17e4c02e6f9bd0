// If<a, b>(condition) -> Where(condition, a, b). The host no longer waits for the condition, but
// both branches run.
#include <algorithm>

#include "context.hpp"

namespace ortdiag::passes {
namespace {

// The result must still load on the CPU provider.
bool cpu_has_where(DType dtype) {
  using enum DType;
  return dtype == Float || dtype == Float16 || dtype == Double || dtype == Int32 ||
         dtype == Int64 || dtype == Uint8;
}

Rewrite select_between_branches(const Context& c, const Node& node) {
  constexpr size_t kMostNodes = 8;
  if (!node.op.is("If") || node.subgraphs.size() != 2) return NoMatch{};
  const auto is_condition = [&](const placement::PredictedCopy& copy) {
    return !copy.to_device && copy.tensor == node.input(0);
  };
  if (std::ranges::none_of(c.placed.copies, is_condition)) return NoMatch{};

  const NodeId id = c.id_of(node);
  Patch patch = c.patch(node);
  for (NodeId inner = id + 1; inner < c.graph.end_of(id); ++inner) {
    const Node& step = c.graph.node(inner);
    // The condition may be what keeps a branch from dividing by zero, or from shapes that do not
    // broadcast.
    const bool cannot_fail =
        c.dtype(step.input(0)) != DType::String &&
        (!step.op.is("Div") || is_floating(c.dtype(step.output()))) &&
        std::ranges::all_of(step.inputs, [&](const std::string& input) {
          return input.empty() || c.number(input) || c.same_shape(input, step.output());
        });
    if (step.op.is(Trait::Elementwise) && !cannot_fail)
      return Declined{"a branch might fail if it always ran"};
    if (!step.op.is(Trait::Elementwise) || inner - id > kMostNodes)
      return Declined{
          "its branches are more than a few elementwise nodes, so running both would not pay"};
    patch.hoist(inner);
  }
  if (c.opset() < 9) return Declined{"Where needs opset 9"};
  const std::string condition =
      c.shape(node.input(0)) == Exprs() ? node.input(0) : patch.reshape(node.input(0), {});
  std::vector<std::string> results;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const std::string& yes = node.subgraphs[node.branch_for(true)].outputs.at(i);
    const std::string& no = node.subgraphs[node.branch_for(false)].outputs.at(i);
    if (!c.same_shape(yes, no) || !c.shapes.of(yes).is_plain_tensor())
      return Declined{"its branches do not give tensors of one shape"};
    if (!cpu_has_where(c.dtype(yes)))
      return Declined{"the CPU provider has no Where for the type that its branches give"};
    results.push_back(patch.add("Where", {condition, yes, no}));
  }
  return patch.gives(results);
}

}  // namespace

const Pass kSelect{.name = "select",
                   .summary = "Turns a small If on a GPU value into Where.",
                   .goal = Goal::RemoveFallbacks,
                   .propose = each_node<select_between_branches>,
                   .details = R"md(
The host no longer waits for the condition, but both branches run. So they may hold only eight
elementwise nodes. On the CPU provider, Where turns -0 into 0.
)md",
                   .example = {18, R"(
g (float[4] x) => (y) <float zero = {0}> {
  total = ReduceSum<keepdims = 0>(x)
  test = Greater(total, zero)
  y = If(test) <then_branch = a () => (float[4] p) { p = Exp(x) },
                else_branch = b () => (float[4] q) { q = Neg(x) }>
}
)"}};

}  // namespace ortdiag::passes
