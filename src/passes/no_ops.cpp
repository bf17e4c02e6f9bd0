// Nodes that leave their input as it is, or that only undo or repeat the node before.
#include <algorithm>

#include "context.hpp"
#include "ortdiag/placement/placement.hpp"

namespace ortdiag::passes {
namespace {

// An Identity is a view too, but it may have to stay for the name that it gives.
bool reshapes(const Operation& op) { return op.is(Trait::View) && !op.is("Identity"); }

bool is_all(const std::optional<Shape>& values, int64_t value) {
  return values && std::ranges::count(*values, value) == std::ssize(*values);
}

bool keeps_order(const Context& c, const Node& node) {
  if (node.op.is("Slice")) return is_all(c.list(node, "steps", 4), 1);
  if (node.op.is("Pad")) return is_all(c.list(node, "pads", 1), 0);
  return reshapes(node.op) || node.op.is("Expand") || node.op.is("Tile") ||
         (node.op.is("Split") && node.outputs.size() == 1);
}

// The operand beside a neutral element, as in x * 1.
std::optional<std::string> unchanged_operand(const Context& c, const Node& node) {
  static const std::map<std::string_view, double> kNeutral{
      {"Add", 0}, {"Sub", 0}, {"Or", 0}, {"Mul", 1}, {"Div", 1}, {"Pow", 1}, {"And", 1}};
  const auto neutral = node.op.domain.empty() ? kNeutral.find(node.op.type) : kNeutral.end();
  if (neutral == kNeutral.end()) return std::nullopt;
  const bool commutes = !node.op.is("Sub") && !node.op.is("Div") && !node.op.is("Pow");
  for (size_t side = 0; side < (commutes ? 2 : 1); ++side) {
    if (c.number(node.input(1 - side)) == neutral->second &&
        c.same_shape(node.input(side), node.output()))
      return node.input(side);
  }
  return std::nullopt;
}

bool passes_input_on(const Context& c, const Node& node) {
  const std::string& x = node.input(0);
  // A session adds the copies that it needs by itself.
  if (placement::is_memcpy(node.op)) return true;
  if (node.op.is("Identity")) return can_bypass(c.graph, node, x);
  if (node.op.is("Cast") || node.op.is("CastLike"))
    return c.dtype(x) != DType::Undefined && c.dtype(x) == c.dtype(node.output());
  if (node.op.is("Dropout")) {
    return (node.input(2).empty() || c.number(node.input(2)) == 0.0) &&
           c.graph.uses(node.output(1)).empty() && !c.graph.is_output(node.output(1));
  }
  if (node.op.is("Concat") || node.op.is("Sum") || node.op.is("Min") || node.op.is("Max"))
    return node.inputs.size() == 1;
  // host_scalars.cpp adds such a Reshape where it cannot prove that its Range has one element. A
  // second rewrite might prove that, and must still change nothing.
  const bool states_size = node.op.is("Reshape") && c.made_by(x, "Range") && c.shape(x) == Exprs{1};
  return keeps_order(c, node) && c.same_shape(x, node.output()) && !states_size;
}

Rewrite shorten_casts(const Context& c, const Node& node) {
  const DType to = c.dtype(node.output());
  if (!has_element_access(to)) return NoMatch{};
  Patch patch = c.patch(node);
  if (node.op.is("CastLike")) return patch.gives(patch.cast(node.input(0), to));
  // float -> float16 -> float rounds, and the model may depend on that rounding.
  const Node* first = c.made_by(node.input(0), "Cast");
  if (!first || !holds_every_value(c.dtype(first->output()), c.dtype(first->input(0))))
    return NoMatch{};
  // A whole number that does not fit wraps round, and a float that does not fit need not.
  const bool changes_overflow = is_floating(c.dtype(first->output())) && !is_floating(to) &&
                                !holds_every_value(to, c.dtype(first->input(0)));
  if (changes_overflow && !is_floating(c.dtype(first->input(0)))) return NoMatch{};
  return patch.gives(patch.cast(first->input(0), to));
}

Rewrite shorten_views(const Context& c, const Node& node) {
  const std::optional<NodeId> before = c.graph.producer(node.input(0));
  if (!before || !reshapes(c.graph.node(*before).op)) return NoMatch{};
  const std::string& source = c.graph.node(*before).input(0);
  if (c.same_shape(source, node.output())) return c.patch(node).gives(source);
  // A 0 in the target would copy another length than before.
  const std::optional<Shape> target =
      node.op.is("Reshape") ? c.list(node, "shape", 1) : std::nullopt;
  if (!target || std::ranges::count(*target, 0) > 0) return NoMatch{};
  Node edited = node;
  edited.inputs[0] = source;
  return c.patch(node).becomes(std::move(edited));
}

Rewrite drop_no_op(const Context& c, const Node& node) {
  if (passes_input_on(c, node)) return c.patch(node).gives(node.input(0));
  if (const auto operand = unchanged_operand(c, node)) return c.patch(node).gives(*operand);
  if (node.op.is("Cast") || node.op.is("CastLike")) return shorten_casts(c, node);
  return reshapes(node.op) ? shorten_views(c, node) : NoMatch{};
}

}  // namespace

const Pass kNoOps{.name = "no-ops",
                  .summary = "Removes Casts, Reshapes and other nodes that change nothing.",
                  .prepares_others = true,
                  .propose = each_node<drop_no_op>,
                  .details = R"md(
These are Identity, Dropout at inference, Casts and views that change nothing or undo each other,
and `x * 1` and its kin.
)md",
                  .example = {18, R"(
g (float16[N] x) => (y) {
  wide = Cast<to = 1>(x)
  narrow = Cast<to = 10>(wide)
  y = Relu(narrow)
}
)"}};

}  // namespace ortdiag::passes
