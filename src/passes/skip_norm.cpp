// Norm(x + bias + skip) -> one kernel, which also gives the sum if a pre-norm model goes on with
// it.
#include <algorithm>

#include "norm_layer.hpp"
#include "projection.hpp"

namespace ortdiag::passes {
namespace {

// The skip may be the same for the whole batch.
bool can_be_skip(const Context& c, const std::string& skip, const Exprs& sum) {
  const std::optional<Exprs>& shape = c.shape(skip);
  const bool is_shared =
      sum.size() == 3 && (shape == Exprs{1, sum[1], sum[2]} || shape == Exprs{sum[1], sum[2]});
  return shape == sum || is_shared;
}

bool is_read_elsewhere(const Context& c, const NormLayer& norm) {
  const auto is_outside = [&](const graph::Use& use) {
    return std::ranges::count(norm.nodes, use.node) == 0;
  };
  return c.graph.is_output(norm.input) || std::ranges::any_of(c.graph.uses(norm.input), is_outside);
}

Rewrite fuse_skip_norm(const Context& c, const Node& node) {
  const std::optional<NormLayer> norm = match_norm_layer(c, node);
  const Node* add = norm ? c.made_by(norm->input, "Add") : nullptr;
  if (!add || add->parent != norm->last->parent) return NoMatch{};
  const Exprs& shape = *c.shape(norm->input);
  if (shape.size() != 3) return NoMatch{};

  std::optional<std::array<std::string, 3>> best;  // The input, the skip and the bias.
  for (size_t side = 0; side < 2; ++side) {
    const std::string& x = add->input(side);
    if (c.shape(x) != shape || !can_be_skip(c, add->input(1 - side), shape)) continue;
    const auto biased = c.only_reader(x) ? split_off_bias(c, x) : std::nullopt;
    if (biased) best = {biased->first, add->input(1 - side), biased->second};
    if (!best) best = {x, add->input(1 - side), ""};
  }
  if (!best) return NoMatch{};
  if (std::ranges::any_of(shape, &Expr::may_be_zero)) return Declined{"its input may be empty"};
  const DType dtype = c.dtype(norm->input);
  const Operation op{std::string(kMicrosoftDomain),
                     norm->is_rms ? "SkipSimplifiedLayerNormalization" : "SkipLayerNormalization",
                     1,
                     {{"epsilon", norm->epsilon}}};
  if (!c.cuda_takes({op, std::vector(3, dtype), {dtype}})) return NoMatch{};
  const auto& [x, skip, bias] = *best;
  std::vector<std::string> inputs{x, skip, norm->scale, norm->bias, bias};
  if (norm->is_rms) inputs.erase(inputs.begin() + 3);

  Patch patch = c.patch(*add);
  patch.absorbed = norm->nodes;
  patch.is_asked_for = true;
  const bool gives_sum = is_read_elsewhere(c, *norm);
  const std::vector<std::string> results = patch.add(op, inputs, gives_sum ? 4 : 1);
  if (gives_sum) patch.omit_outputs({1, 2});
  patch.take_over(*norm->last, results[0]);
  return patch.gives(gives_sum ? std::vector{results[3]} : std::vector<std::string>());
}

// One sum can feed several norms, and only one of them can take its place.
void fuse_skip_norms(const Context& c, Proposals& proposals) {
  std::set<NodeId> anchors;
  for (const Node& node : c.graph.nodes()) {
    Rewrite rewrite = fuse_skip_norm(c, node);
    const Patch* patch = std::get_if<Patch>(&rewrite);
    if (!patch || anchors.insert(patch->anchor).second) proposals.add(c, node, std::move(rewrite));
  }
}

}  // namespace

const Pass kSkipNorm{
    .name = "skip-norm",
    .summary = "Fuses a residual Add and a bias into the LayerNorm or RMSNorm after them.",
    .assumes = "the layer's input is not empty, and axes of one name are equal.",
    .goal = Goal::Fuse,
    .opt_in = kFuseFlag,
    .propose = fuse_skip_norms,
    .example = {18, R"(
g (float[1, 3, 2] x, float[1, 3, 2] skip) => (y) <float[2] w = {1, 2}> {
  sum = Add(x, skip)
  y = LayerNormalization(sum, w, w)
}
)"}};

}  // namespace ortdiag::passes
