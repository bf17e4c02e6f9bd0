// The Loop that torch.repeat_interleave exports for a dynamic axis -> Unsqueeze, Expand and
// Reshape.
#include <algorithm>

#include "context.hpp"

namespace ortdiag::passes {
namespace {

// The Expand of a body that appends the i-th item of a sequence, expanded, and never ends early.
const Node* find_expansion(const Context& c, const Node& loop) {
  if (loop.inputs.size() != 3 || loop.outputs.size() != 1 ||
      !c.made_by(loop.input(2), "SequenceEmpty"))
    return nullptr;
  const graph::Subgraph& body = loop.subgraphs.at(0);
  const Node* passed_on = c.made_by(body.outputs.at(0), "Identity");
  const std::string& goes_on = passed_on ? passed_on->input(0) : body.outputs[0];
  const bool starts = loop.input(1).empty() || c.number(loop.input(1)) == 1.0;
  if (!starts || (goes_on != body.inputs.at(1) && c.number(goes_on) != 1.0)) return nullptr;
  const Node* insert = c.made_by(body.outputs.at(1), "SequenceInsert");
  if (!insert || insert->input(0) != body.inputs.at(2) || !insert->input(2).empty()) return nullptr;
  const Node* expand = c.made_by(insert->input(1), "Expand");
  const Node* item = expand ? c.made_by(expand->input(0), "SequenceAt") : nullptr;
  return item && item->input(1) == body.inputs[0] ? expand : nullptr;
}

// How often an Expand to that target repeats a slice of one element along the axis, if it does
// nothing else.
std::optional<int64_t> count_repeats(const Exprs& target, const Exprs& shape, size_t axis) {
  if (target.size() != shape.size()) return std::nullopt;
  for (size_t other = 0; other < shape.size(); ++other) {
    if (other != axis && target[other] != 1 && target[other] != shape[other]) return std::nullopt;
  }
  return target[axis].constant();
}

Rewrite repeat_at_once(const Context& c, const Node& join) {
  const Node* loop = join.op.is("ConcatFromSequence") ? c.made_by(join.input(0), "Loop") : nullptr;
  const Node* expand =
      loop && join.op.integer("new_axis") == 0 ? find_expansion(c, *loop) : nullptr;
  const Node* split =
      expand ? c.made_by(c.made_by(expand->input(0), "SequenceAt")->input(0), "SplitToSequence")
             : nullptr;
  if (!split || split->parent == c.id_of(*loop) || split->op.integer("keepdims", 1) == 0)
    return NoMatch{};
  const bool takes_single_elements =
      split->input(1).empty() ||
      (c.number(split->input(1)) == 1.0 && c.shape(split->input(1)) == Exprs());
  const std::string& x = split->input(0);
  const std::optional<Exprs>& shape = c.shape(x);
  const std::optional<Exprs> target = c.shapes.of(expand->input(1)).integers();
  if (!takes_single_elements || !shape || !target) return NoMatch{};
  const size_t axis = resolve_axis(split->op.integer("axis"), shape->size());
  const std::optional<int64_t> repeats = count_repeats(*target, *shape, axis);
  const bool takes_all = c.shapes.of(loop->input(0)).integers() == Exprs{(*shape)[axis]};
  if (repeats < 1 || !takes_all || resolve_axis(join.op.integer("axis"), shape->size()) != axis)
    return NoMatch{};

  // A 0 in a Reshape's target copies a size only where the axes have not moved.
  Shape merged(axis, 0);
  merged.push_back(-1);
  const std::optional<Shape> later =
      graph::constants({shape->begin() + static_cast<ptrdiff_t>(axis) + 1, shape->end()});
  if (!later || std::ranges::count(*later, 0) > 0)
    return Declined{"the axes after the repeated one have open sizes"};
  merged.insert(merged.end(), later->begin(), later->end());
  if (std::any_of(shape->begin(), shape->begin() + static_cast<ptrdiff_t>(axis),
                  std::mem_fn(&Expr::may_be_zero)))
    return Declined{"its input may be empty, which Reshape rejects"};

  Shape factors(shape->size() + 1, 1);
  factors[axis + 1] = *repeats;
  Patch patch = c.patch(join);
  patch.absorbed = {c.id_of(*split), c.id_of(*loop)};
  const std::string single = patch.with_axes("Unsqueeze", x, {static_cast<int64_t>(axis) + 1});
  return patch.gives(patch.reshape(patch.add("Expand", {single, patch.integers(factors)}), merged));
}

}  // namespace

const Pass kRepeatLoops{
    .name = "repeat-loops",
    .summary = "Turns a Loop that repeats each element of an axis into one Expand.",
    .assumes = "the repeated tensor is not empty.",
    .propose = each_node<repeat_at_once>,
    .details = R"md(
This is how PyTorch exports `repeat_interleave` along a dynamic axis.
)md",
    .example = {18, R"(
g (float[2, T] x) => (y) <int64 one = {1}, bool go = {1}, int64[2] twice = {1, 2}> {
  shape = Shape(x)
  count = Gather(shape, one)
  parts = SplitToSequence<axis = 1>(x, one)
  none = SequenceEmpty()
  all = Loop(count, go, none) <body = b (int64 i, bool keep, seq(float) so_far) => (bool again, seq(float) next) {
    again = Identity(keep)
    part = SequenceAt(parts, i)
    repeated = Expand(part, twice)
    next = SequenceInsert(so_far, repeated)
  }>
  y = ConcatFromSequence<axis = 1>(all)
}
)"}};

}  // namespace ortdiag::passes
