// An operator or attribute that CUDA lacks is replaced by ones that it has.
#include "equivalents.hpp"

#include <algorithm>
#include <numeric>

namespace ortdiag::passes {
namespace {

// ConvTranspose's pads crop its result, so what one side has more of is cropped by a Slice.
Rewrite crop_after_conv_transpose(const Context& c, const Node& node) {
  if (!node.op.is("ConvTranspose")) return NoMatch{};
  const Shape weights = c.shapes.of(node.input(1)).fixed_shape().value_or(Shape());
  if (weights.size() < 3 || node.op.has("output_shape")) return NoMatch{};
  const size_t rank = weights.size() - 2;
  const auto per_axis = [&](const char* name, int64_t usual, size_t count) {
    Shape values = node.op.integers(name);
    values.resize(count, usual);
    return values;
  };
  const std::string auto_pad = node.op.text("auto_pad", "NOTSET");
  Shape pads = per_axis("pads", 0, 2 * rank);
  Shape starts;
  Shape ends;
  for (size_t i = 0; i < rank; ++i) {
    if (auto_pad.starts_with("SAME")) {
      const int64_t total = (weights[i + 2] - 1) * per_axis("dilations", 1, rank)[i] + 1 +
                            per_axis("output_padding", 0, rank)[i] -
                            per_axis("strides", 1, rank)[i];
      if (total < 0) return NoMatch{};
      pads[i] = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
      pads[rank + i] = total - pads[i];
    }
    const int64_t shared = std::min(pads[i], pads[rank + i]);
    starts.push_back(pads[i] - shared);
    ends.push_back(pads[rank + i] == shared ? INT64_MAX : shared - pads[rank + i]);
    pads[i] = pads[rank + i] = shared;
  }
  Operation even = node.op;
  even.attributes.erase("auto_pad");
  even.attributes["pads"] = pads;
  if (even.attributes == node.op.attributes) return NoMatch{};
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 2);
  Patch patch = c.patch(node);
  return patch.gives(patch.slice(patch.add(even, node.inputs, 1)[0], starts, ends, axes));
}

// The last largest element is the first of the reversed axis.
Rewrite search_reversed(const Context& c, const Node& node) {
  const std::optional<Exprs>& shape = c.shape(node.input(0));
  if ((!node.op.is("ArgMax") && !node.op.is("ArgMin")) ||
      node.op.integer("select_last_index") == 0 || !shape)
    return NoMatch{};
  const auto axis = static_cast<int64_t>(resolve_axis(node.op.integer("axis"), shape->size()));
  Patch patch = c.patch(node);
  const std::string reversed =
      patch.add("Slice", {node.input(0), patch.integers({-1}), patch.integers({INT64_MIN}),
                          patch.integers({axis}), patch.integers({-1})});
  Attributes attributes = node.op.attributes;
  attributes.erase("select_last_index");
  const std::string from_end = patch.add(node.op.type, {reversed}, std::move(attributes));
  const std::optional<int64_t> fixed = (*shape)[axis].constant();
  const std::string last =
      fixed ? patch.integers({*fixed - 1}, true)
            : patch.add("Sub", {patch.add("Gather", {patch.add("Shape", {node.input(0)}),
                                                     patch.integers({axis}, true)}),
                                patch.integers({1}, true)});
  return patch.gives(patch.add("Sub", {last, from_end}));
}

// Concat takes every type, and is exact for int64 where a pass through double is not.
Rewrite concatenate_padding(const Context& c, const Node& node) {
  if (!node.op.is("Pad") || node.op.text("mode", "constant") != "constant" || c.opset() < 11 ||
      !c.shape(node.input(0)))
    return NoMatch{};
  const size_t rank = c.shape(node.input(0))->size();
  const Shape pads = c.list(node, "pads", 1).value_or(Shape{-1});
  const std::optional<Shape> axes = c.list(node, "axes", 3);
  std::optional<Tensor> fill = node.input(2).empty() ? Tensor::zeros(c.dtype(node.input(0)), {})
                                                     : c.shapes.of(node.input(2)).value();
  if (!fill || !has_element_access(fill->dtype) || !axes ||
      pads.size() != 2 * (axes->empty() ? rank : axes->size()))
    return NoMatch{};
  if (std::ranges::any_of(pads, [](int64_t pad) { return pad < 0; })) return NoMatch{};
  fill->shape = {1};

  Patch patch = c.patch(node);
  std::string x = node.input(0);
  for (size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] == 0) continue;
    const size_t listed = i % (pads.size() / 2);
    const size_t axis = axes->empty() ? listed : resolve_axis((*axes)[listed], rank);
    Shape kept(rank, 1);
    Shape added(rank, 0);
    kept[axis] = 0;
    added[axis] = pads[i];
    const std::string size = patch.add(
        "Add",
        {patch.add("Mul", {patch.add("Shape", {x}), patch.integers(kept)}), patch.integers(added)});
    const std::string block = patch.add("ConstantOfShape", {size}, {{"value", *fill}});
    x = patch.add("Concat", i == listed ? std::vector{block, x} : std::vector{x, block},
                  {{"axis", static_cast<int64_t>(axis)}});
  }
  return patch.gives(x);
}

Rewrite use_equivalent(const Context& c, const Node& node) {
  // Lengths are cheaper to work on where they are.
  if (!c.obstacle(node) || c.shapes.of(node.input(0)).elements) return NoMatch{};
  for (const auto rule : {crop_after_conv_transpose, search_reversed, concatenate_padding,
                          convolve_for_stft, spell_out_function}) {
    if (Rewrite rewrite = rule(c, node); !std::holds_alternative<NoMatch>(rewrite)) return rewrite;
  }
  return NoMatch{};
}

void note_tf32(const Outcome& outcome, Notes& notes) {
  if (count_nodes(outcome.result.graph, "STFT") >= count_nodes(outcome.before, "STFT")) return;
  if (outcome.result.changes_by(kEquivalents) == 0) return;
  notes.emplace_back(
      "STFT is now a Conv, which a GPU may run in TF32, with three digits. The provider option "
      "use_tf32=0 keeps float32's seven. Frequency bins that are nearly empty change by rounding, "
      "which a Log magnifies; to see by how much, give real audio with --input.");
}

}  // namespace

const Pass kEquivalents{
    .name = "equivalents",
    .summary = "Replaces an operator or attribute that CUDA lacks with ones that it has.",
    .goal = Goal::RemoveFallbacks,
    .propose = each_node<use_equivalent>,
    .add_notes = note_tf32,
    .details = R"md(
It covers ConvTranspose with unequal pads, `select_last_index`, Pad on integers, STFT with frames up
to 4,096 and no use of its phase, Mean, Elu, Celu, Swish, Tan, Sinh, Cosh, and the inverse
trigonometric and hyperbolic functions. The inverses take 8 to 30 kernels each, so they pay only on
large tensors or in a CUDA graph. The standard does not say which index ArgMax gives for a row with
NaN, and it may change.
)md",
    .example = {18, R"(
g (float[N] x) => (y) {
  a = Neg(x)
  b = Tan(a)
  y = Neg(b)
}
)"}};

}  // namespace ortdiag::passes
