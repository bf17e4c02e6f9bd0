// ScatterND(x, the indices of x[..., a:b, ...], y) -> Concat(x[..., :a, ...], y, x[..., b:, ...]).
#include "context.hpp"
#include "linear_index.hpp"

namespace ortdiag::passes {
namespace {

struct Block {
  int64_t axis;
  int64_t start;
  int64_t end;
};

// The updates' place, if they fill the data along every axis but one.
std::optional<Block> find_block(const std::vector<LinearIndex>& coordinates, const Exprs& grid,
                                const Exprs& data) {
  std::optional<Block> block;
  for (size_t axis = 0; axis < coordinates.size(); ++axis) {
    const LinearIndex& index = coordinates[axis];
    if (index.steps != LinearIndex::along(axis, grid).steps) return std::nullopt;
    if (index.offset == 0 && grid[axis] == data[axis]) continue;
    const std::optional<int64_t> start = index.offset.constant();
    const std::optional<int64_t> length = grid[axis].constant();
    if (block || !start || !length || *start < 0) return std::nullopt;
    block = {static_cast<int64_t>(axis), *start, *start + *length};
  }
  return block;
}

Rewrite join_slices(const Context& c, const Node& node) {
  if (!node.op.is("ScatterND") || node.op.text("reduction", "none") != "none") return NoMatch{};
  const std::string& data = node.input(0);
  const std::optional<Exprs>& shape = c.shape(data);
  const std::optional<Exprs>& indices = c.shape(node.input(1));
  const auto coordinates = shape ? find_coordinates(c, node.input(1)) : std::nullopt;
  // With one axis of indices for each coordinate, the updates have the data's rank.
  if (!coordinates || coordinates->size() + 1 != indices->size() ||
      coordinates->size() > shape->size())
    return NoMatch{};
  const std::optional<Block> block =
      find_block(*coordinates, {indices->begin(), indices->end() - 1}, *shape);
  if (!block) return NoMatch{};

  Patch patch = c.patch(node);
  std::vector<std::string> parts;
  if (block->start > 0) parts.push_back(patch.slice(data, {0}, {block->start}, {block->axis}));
  parts.push_back(node.input(2));
  if ((*shape)[block->axis] != block->end)
    parts.push_back(patch.slice(data, {block->end}, {INT64_MAX}, {block->axis}));
  return patch.gives(patch.add("Concat", parts, {{"axis", block->axis}}));
}

}  // namespace

const Pass kSliceAssignment{
    .name = "slice-assignment",
    .summary = "Turns a ScatterND that assigns to a slice into Slice and Concat.",
    .propose = each_node<join_slices>,
    .details = R"md(
The indices may be constant, or built from Range. The slice must have fixed ends, along one axis.
)md",
    .example = {18, R"(
g (float[4, W] x, float[2, W] new) => (y) <int64[2, 1] rows = {2, 3}> {
  y = ScatterND(x, rows, new)
}
)"}};

}  // namespace ortdiag::passes
