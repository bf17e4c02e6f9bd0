// x * cos + rotate_half(x) * sin -> RotaryEmbedding, before the heads are split if the model
// allows.
#include <algorithm>

#include "attention_layer.hpp"

namespace ortdiag::passes {
namespace {

struct Rotation {
  std::string input;  // [batch, heads, sequence, head size]
  std::string cosines;
  std::string sines;
};

// The tensor of which this is one half of the last axis. "" if there is none.
std::string halved(const Context& c, const std::string& tensor, bool is_second) {
  const Node* slice = c.made_by(tensor, "Slice");
  if (!slice || !c.shape(slice->input(0)) || c.shape(slice->input(0))->size() != 4) return "";
  Exprs half = *c.shape(slice->input(0));
  const int64_t size = half[3].constant().value_or(1);
  half[3] = size / 2;
  const Shape axes = c.list(*slice, "axes", 3).value_or(Shape());
  const bool is_half = size % 2 == 0 && c.shape(tensor) == half &&
                       (axes == Shape{3} || axes == Shape{-1}) &&
                       c.list(*slice, "starts", 1) == Shape{is_second ? size / 2 : 0};
  return is_half && (slice->input(4).empty() || c.number(slice->input(4)) == 1.0) ? slice->input(0)
                                                                                  : "";
}

// The x of Concat(-second half, first half).
std::string before_half_turn(const Context& c, const std::string& tensor) {
  const Node* joined = c.made_by(tensor, "Concat");
  const Node* negated =
      joined && joined->inputs.size() == 2 ? c.made_by(joined->input(0), "Neg") : nullptr;
  if (!negated) return "";
  const std::string x = halved(c, negated->input(0), true);
  return halved(c, joined->input(1), false) == x && c.same_shape(x, tensor) ? x : "";
}

std::optional<Rotation> match_rotation(const Context& c, const Node& sum) {
  for (size_t side = 0; sum.op.is("Add") && side < 2; ++side) {
    const Node* straight = c.made_by(sum.input(side), "Mul");
    const Node* turned = c.made_by(sum.input(1 - side), "Mul");
    for (size_t factor = 0; straight && turned && factor < 2; ++factor) {
      const std::string x = before_half_turn(c, turned->input(factor));
      if (!x.empty() && std::ranges::count(straight->inputs, x) == 1 &&
          c.same_shape(x, sum.output()))
        return Rotation{x, Context::other_input(*straight, x), turned->input(1 - factor)};
    }
  }
  return std::nullopt;
}

// Models repeat the angles for both halves, and the operators take them once. Gives [batch or 1,
// sequence, half the size].
std::optional<std::string> half_table(const Context& c, Patch& patch, const std::string& table,
                                      const Exprs& heads) {
  const DType dtype = c.dtype(table);
  std::optional<NodeId> id = c.graph.producer(table);
  const auto shape_fits = [&](const Exprs& shape) {
    return shape.size() == 4 && (shape[0] == 1 || shape[0] == heads[0]) && shape[1] == 1 &&
           shape[2] == heads[2] && shape[3] == heads[3];
  };
  if (!c.shape(table) || !shape_fits(*c.shape(table))) return std::nullopt;
  const Exprs flat{c.shape(table)->front(), heads[2], heads[3]};
  while (id && (c.graph.node(*id).op.is(Trait::View) || c.graph.node(*id).op.is("Cast")))
    id = c.graph.producer(c.graph.node(*id).input(0));
  const Node* wave = id ? &c.graph.node(*id) : nullptr;
  const Node* twice = wave && (wave->op.is("Cos") || wave->op.is("Sin"))
                          ? c.made_by(wave->input(0), "Concat")
                          : nullptr;
  if (!twice || twice->inputs.size() != 2 || twice->input(0) != twice->input(1) ||
      c.shape(twice->output()) != flat || resolve_axis(twice->op.integer("axis"), 3) != 2)
    return std::nullopt;
  const std::string half = patch.add(wave->op.type, {twice->input(0)});
  return c.dtype(wave->output()) == dtype ? half : patch.cast(half, dtype);
}

// The contrib operator looks its rows up in a table by position, and here each position has a row
// of its own.
std::string rotate_by_contrib(Patch& patch, const std::string& x, const Rotation& tables,
                              const Exprs& heads, bool has_row_per_sample) {
  const int64_t half = *heads[3].constant() / 2;
  std::string positions = patch.integers({0});
  const std::string cosines = patch.reshape(tables.cosines, {-1, half});
  if (has_row_per_sample) {
    const std::string rows =
        patch.add("Gather", {patch.add("Shape", {cosines}), patch.integers({0}, true)});
    const std::string grid = patch.slice(patch.add("Shape", {tables.cosines}), {0}, {2}, {0});
    positions = patch.add(
        "Reshape",
        {patch.add("Range", {patch.integers({0}, true), rows, patch.integers({1}, true)}), grid});
  }
  return patch.add(Operation{std::string(kMicrosoftDomain), "RotaryEmbedding", 1},
                   {x, positions, cosines, patch.reshape(tables.sines, {-1, half})}, 1)[0];
}

// Gives the heads' form of a result that was computed on the flat one.
std::string split_again(Patch& patch, const std::string& flat, const Exprs& heads) {
  return patch.transpose(patch.reshape(flat, {0, 0, *heads[1].constant(), *heads[3].constant()}),
                         {0, 2, 1, 3});
}

Rewrite fuse_rotation(const Context& c, const Node& node) {
  std::optional<Rotation> rotation = match_rotation(c, node);
  if (!rotation) return NoMatch{};
  const DType dtype = c.dtype(node.output());
  const Heads heads = trace_heads(c, rotation->input, {0, 1, 2, 3}, nullptr);
  if (!heads.shape[1].constant() || heads.shape[0].may_be_zero() || heads.shape[2].may_be_zero())
    return Declined{"its input may be empty, or its heads vary"};
  if (c.opset() < 11 || (dtype != DType::Float && dtype != DType::Float16)) return NoMatch{};
  Patch patch = c.patch(node);
  const bool has_row_per_sample =
      c.shape(rotation->cosines) && c.shape(rotation->cosines)->front() != 1;
  const auto cosines = half_table(c, patch, rotation->cosines, heads.shape);
  const auto sines = half_table(c, patch, rotation->sines, heads.shape);
  if (!cosines || !sines || !c.same_shape(rotation->cosines, rotation->sines))
    return Declined{"its angles are not the same for both halves of a head"};
  const std::string& x = heads.flat.empty() ? rotation->input : heads.flat;
  const std::string y =
      rotate_by_contrib(patch, x, {x, *cosines, *sines}, heads.shape, has_row_per_sample);
  patch.is_asked_for = true;
  return patch.gives(heads.flat.empty() ? y : split_again(patch, y, heads.shape));
}

// The standard operator takes the flat form too, which saves the Transposes around it.
Rewrite rotate_before_splitting(const Context& c, const Node& node) {
  if (!c.shape(node.input(0)) || c.shape(node.input(0))->size() != 4) return NoMatch{};
  const Heads heads = trace_heads(c, node.input(0), {0, 1, 2, 3}, nullptr);
  if (heads.flat.empty() || !heads.shape[1].constant() || !heads.shape[3].constant())
    return NoMatch{};
  Operation op = node.op;
  op.attributes["num_heads"] = *heads.shape[1].constant();
  std::vector<std::string> inputs = node.inputs;
  inputs[0] = heads.flat;
  Patch patch = c.patch(node);
  return patch.gives(split_again(patch, patch.add(op, inputs, 1)[0], heads.shape));
}

// The angles are an outer product, which exporters write as Transpose(MatMul(frequencies,
// positions)).
Rewrite multiply_angles(const Context& c, const Node& node) {
  const Node* product =
      node.op.integers("perm") == Shape{0, 2, 1} ? c.made_by(node.input(0), "MatMul") : nullptr;
  if (!product) return NoMatch{};
  const Node* expand = c.made_by(product->input(0), "Expand");
  const Tensor* column = c.constant(expand ? expand->input(0) : product->input(0));
  const std::optional<Exprs>& row = c.shape(product->input(1));
  if (!column || column->shape.size() != 3 || column->shape[0] != 1 || column->shape[2] != 1 ||
      !row || row->size() != 3)
    return NoMatch{};
  if (row->at(1) != 1 || c.shape(node.output()) != Exprs{row->at(0), row->at(2), column->shape[1]})
    return NoMatch{};
  Patch patch = c.patch(node);
  const std::string positions =
      patch.with_axes("Unsqueeze", patch.with_axes("Squeeze", product->input(1), {1}), {2});
  return patch.gives(patch.add("Mul", {positions, patch.constant(column->dtype, {column->shape[1]},
                                                                 numbers(column->view()))}));
}

Rewrite fuse_rotary(const Context& c, const Node& node) {
  if (node.op.is("RotaryEmbedding")) return rotate_before_splitting(c, node);
  return node.op.is("Transpose") ? multiply_angles(c, node) : fuse_rotation(c, node);
}

}  // namespace

const Pass kRotary{.name = "rotary",
                   .summary = "Fuses rotary position embeddings.",
                   .assumes = "the batch and the sequence are not empty.",
                   .goal = Goal::Fuse,
                   .opt_in = kFuseFlag,
                   .propose = each_node<fuse_rotary>,
                   .example = {18, R"(
g (float[1, 2, 3, 8] x, float[1, 3, 4] angles) => (y)
<int64[1] zero = {0}, int64[1] one = {1}, int64[1] half = {4}, int64[1] end = {8}, int64[1] last = {3}> {
  both = Concat<axis = 2>(angles, angles)
  c = Cos(both)
  s = Sin(both)
  cosines = Unsqueeze(c, one)
  sines = Unsqueeze(s, one)
  first = Slice(x, zero, half, last)
  second = Slice(x, half, end, last)
  negated = Neg(second)
  turned = Concat<axis = 3>(negated, first)
  straight = Mul(x, cosines)
  across = Mul(turned, sines)
  y = Add(straight, across)
}
)"}};

}  // namespace ortdiag::passes
