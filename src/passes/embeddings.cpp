// LayerNorm(words[ids] + positions[0:n] + segments[types]) -> EmbedLayerNormalization.
#include <algorithm>

#include "linear_index.hpp"
#include "norm_layer.hpp"

namespace ortdiag::passes {
namespace {

// Adds the Gathers from constant tables that a tensor is the sum of. False if it has any other
// term.
bool collect_lookups(const Context& c, const std::string& tensor, std::vector<const Node*>& lookups,
                     int depth = 0) {
  if (const Node* sum = depth < 2 ? c.made_by(tensor, "Add") : nullptr)
    return collect_lookups(c, sum->input(0), lookups, depth + 1) &&
           collect_lookups(c, sum->input(1), lookups, depth + 1);
  const Node* lookup = c.made_by(tensor, "Gather");
  const graph::Constant* table = lookup ? c.graph.constant(lookup->input(0)) : nullptr;
  if (!table || table->shape().size() != 2 || lookup->op.integer("axis") != 0) return false;
  lookups.push_back(lookup);
  return true;
}

// Exporters slice the positions from a constant, so their count is the sequence's only where the
// model runs at all.
bool counts_positions(const Context& c, const Node& lookup, const Expr& sequence) {
  const std::optional<LinearIndex> index = find_linear_index(c, lookup.input(1));
  if (!index) return false;
  const Exprs& shape = *c.shape(lookup.input(1));
  const Expr rows = c.graph.constant(lookup.input(0))->shape()[0];
  const bool is_row = shape.size() == 1 || (shape.size() == 2 && shape[0] == 1);
  return is_row && rows != 1 && index->counts_along(shape.size() - 1, shape) &&
         (shape.back() == sequence || shape.back() == min(sequence, rows));
}

Rewrite fuse_embeddings(const Context& c, const Node& node) {
  const std::optional<NormLayer> norm = match_norm_layer(c, node);
  std::vector<const Node*> lookups;
  if (!norm || norm->is_rms || norm->bias.empty() || !collect_lookups(c, norm->input, lookups))
    return NoMatch{};
  const Exprs& shape = *c.shape(norm->input);
  const auto is_positions = [&](const Node* lookup) {
    return shape.size() == 3 && counts_positions(c, *lookup, shape[1]);
  };
  const auto found = std::ranges::find_if(lookups, is_positions);
  if (found == lookups.end() || lookups.size() < 2 || lookups.size() > 3) return NoMatch{};
  const Node* positions = *found;
  lookups.erase(found);
  const auto is_per_token = [&](const Node* lookup) { return c.shape(lookup->output()) == shape; };
  if (!std::ranges::all_of(lookups, is_per_token) ||
      c.shape(positions->output())->back() != shape[2])
    return NoMatch{};
  if (shape[0].may_be_zero() || shape[1].may_be_zero()) return Declined{"its input may be empty"};
  if (!c.options.may_assume) return Declined{"the fused operator takes no negative index"};

  Patch patch = c.patch(*norm->last);
  patch.absorbed = norm->nodes;
  patch.is_asked_for = true;
  patch.assumption = "Token ids are not negative, and are within their table.";
  const Node* segments = lookups.size() > 1 ? lookups[1] : nullptr;
  const std::string words = patch.cast(lookups[0]->input(1), DType::Int32);
  const std::vector<std::string> inputs{
      words,
      segments ? patch.cast(segments->input(1), DType::Int32) : "",
      lookups[0]->input(0),
      positions->input(0),
      segments ? segments->input(0) : "",
      norm->scale,
      norm->bias};
  const Operation op{
      std::string(kMicrosoftDomain), "EmbedLayerNormalization", 1, {{"epsilon", norm->epsilon}}};
  return patch.gives(patch.add(op, inputs, 2)[0]);
}

}  // namespace

const Pass kEmbeddings{
    .name = "embeddings",
    .summary = "Fuses the lookups of words, positions and segments with their LayerNorm.",
    .assumes = "the batch and the sequence are not empty, and axes of one name are equal.",
    .goal = Goal::Fuse,
    .opt_in = kFuseFlag,
    .propose = each_node<fuse_embeddings>,
    .example = {18, R"(
g (int64[1, 3] ids) => (y)
<float[3, 2] words = {1, 2, 4, 3, 5, 7}, float[3, 2] places = {0, 2, 0, 3, 1, 1}, float[2] w = {1, 2}, int64[1, 3] order = {0, 1, 2}> {
  word = Gather(words, ids)
  place = Gather(places, order)
  sum = Add(word, place)
  y = LayerNormalization(sum, w, w)
}
)"}};

}  // namespace ortdiag::passes
