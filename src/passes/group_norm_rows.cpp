// cuDNN's InstanceNormalization gives each group to one block of threads, so a few huge groups
// leave most of a GPU idle. This normalizes many rows with LayerNormalization, merges their
// statistics on tiny tensors, and corrects each row with one Mul and one Add.
#include "context.hpp"
#include "ortdiag/graph/patterns.hpp"

namespace ortdiag::passes {
namespace {

constexpr int kLayerNormOpset = 17;
// With fewer channels, whole channels are too few rows to fill a GPU.
constexpr size_t kManyChannels = 256;

// A row may be flat though its group is not. Older CPU kernels can then find a variance just below
// 0, so the rows get a larger epsilon, which is taken out again. A very small one would be lost in
// that.
constexpr float kRowEpsilon = 1e-3F;
constexpr float kLeastEpsilon = 0.9e-6F;

// What takes a normalized row to its group's mean and deviation: row * scale + shift.
struct Correction {
  std::string scale;
  std::string shift;
};

// A group's variance is the mean of its rows' variances plus the variance of their means.
Correction merge_rows(Patch& patch, const std::string& means, const std::string& inverse_deviations,
                      int64_t groups, float epsilon_to_add) {
  const auto mean_of = [&](const std::string& x) { return patch.with_axes("ReduceMean", x, {2}); };
  const auto square = [&](const std::string& x) { return patch.add("Mul", {x, x}); };
  const std::string row_means = patch.reshape(means, {0, groups, -1});
  const std::string offsets = patch.add("Sub", {row_means, mean_of(row_means)});
  const std::string deviations =
      patch.add("Reciprocal", {patch.reshape(inverse_deviations, {0, groups, -1})});
  const std::string offsets_squared = square(offsets);
  const std::string variances = patch.add("Add", {offsets_squared, square(deviations)});
  const std::string deviation = patch.add(
      "Sqrt", {patch.add("Add", {mean_of(variances), patch.scalar(DType::Float, epsilon_to_add)})});
  return {patch.add("Div", {deviations, deviation}), patch.add("Div", {offsets, deviation})};
}

Rewrite normalize_by_rows(const Context& c, const Node& node) {
  if (!node.op.is("InstanceNormalization") || c.options.group_norm != GroupNormForm::Portable)
    return NoMatch{};
  const std::optional<graph::GroupNorm> norm =
      graph::match_group_norm(c.graph, c.shapes, c.id_of(node));
  if (!norm) return NoMatch{};
  const Node& last = c.graph.node(norm->nodes.back());
  const std::string& x = norm->input;
  const DType dtype = c.dtype(x);
  const Exprs& shape = *c.shape(x);
  if (dtype != c.dtype(last.output()) || (dtype != DType::Float && dtype != DType::Float16) ||
      shape.size() < 3)
    return NoMatch{};
  if (graph::product(shape).may_be_zero()) return NoMatch{};
  if (norm->epsilon < kLeastEpsilon) return Declined{"its epsilon is too small for that form"};

  const int64_t channels = std::ssize(norm->gamma);
  const int64_t axis = shape.size() > 3 && norm->gamma.size() < kManyChannels ? 3 : 2;
  Patch patch = c.patch(last);
  patch.absorbed = norm->nodes;
  Tensor one = Tensor::zeros(dtype, Shape{1});
  set_element(one.view(), 0, 1);
  const std::string ones =
      patch.add("ConstantOfShape", {patch.add("Shape", {x}, {{"start", axis}})}, {{"value", one}});
  const std::vector<std::string> rows =
      patch.add({"", "LayerNormalization", c.opset(), {{"axis", axis}, {"epsilon", kRowEpsilon}}},
                {x, ones}, 3);
  const Correction correction =
      merge_rows(patch, rows[1], rows[2], norm->groups, norm->epsilon - kRowEpsilon);

  Shape per_channel(shape.size(), 1);
  per_channel[1] = channels;
  Shape per_row = per_channel;
  per_row[0] = 0;
  per_row[2] = -1;
  const std::string gamma = patch.constant(DType::Float, per_channel, norm->gamma);
  const std::string beta = patch.constant(DType::Float, per_channel, norm->beta);
  const auto times_gamma = [&](const std::string& values) {
    return patch.add("Mul", {patch.reshape(values, per_row), gamma});
  };
  const auto like_x = [&](const std::string& values) {
    return dtype == DType::Float ? values : patch.cast(values, dtype);
  };
  const std::string scaled = patch.add("Mul", {rows[0], like_x(times_gamma(correction.scale))});
  return patch.gives(
      patch.add("Add", {scaled, like_x(patch.add("Add", {times_gamma(correction.shift), beta}))}));
}

// An older model moves to LayerNormalization's opset with all its layers at once, so that the move
// is judged by their gain.
void normalize_all_by_rows(const Context& c, Proposals& proposals) {
  each_node<normalize_by_rows>(c, proposals);
  if (c.opset() >= kLayerNormOpset || proposals.patches.empty()) return;
  auto converted = convert_to_opset(c, kLayerNormOpset);
  auto* moved = std::get_if<std::vector<Patch>>(&converted);
  if (!moved) {
    proposals.add(c, c.graph.node(proposals.patches.front().anchor), std::get<Declined>(converted));
    proposals.patches.clear();
    return;
  }
  std::set<NodeId> anchors;
  for (const Patch& patch : proposals.patches) {
    anchors.insert(patch.anchor);
    for (const NodeId id : patch.absorbed)
      proposals.helped.push_back(graph::user_name(c.graph.node(id).name));
  }
  for (Patch& patch : *moved) {
    if (!anchors.contains(patch.anchor)) proposals.patches.push_back(std::move(patch));
  }
  proposals.opset = kLayerNormOpset;
}

void note_flat_rows(const Outcome& outcome, Notes& notes) {
  // The CPU kernel of 1.22 has that fault, and that of 1.30 does not. Those between were not tried.
  constexpr int kFirstKnownGood = 30;
  if (outcome.result.changes_by(kGroupNormRows) == 0 ||
      outcome.options.release->number() >= kFirstKnownGood)
    return;
  notes.push_back(
      Note::warning("this GroupNorm is for CUDA. On an older release's CPU provider, a row of "
                    "equal values can give NaN; --skip groupnorm-rows avoids that."));
}

}  // namespace

const Pass kGroupNormRows{.name = "groupnorm-rows",
                          .summary = "Computes a large GroupNorm row by row, where that is faster.",
                          .assumes = "the layer's input is not empty.",
                          .goal = Goal::SaveTime,
                          .propose = normalize_all_by_rows,
                          .add_notes = note_flat_rows,
                          .details = R"md(
cuDNN gives each group to one block of threads, which leaves most of a GPU idle. This form
normalizes many rows, merges their statistics, and corrects each row. It moves an older model to
opset 17, and is made only where [the estimate](benchmarks.md#groupnorm) says that it gains. It
needs an epsilon of 1e-6 or more. On the CPU provider of an older release, such as 1.22, a row of
equal values can give NaN, and the summary warns of that; `--skip groupnorm-rows` avoids that.
)md",
                          .example = {18, R"(
g (float[1, 4, 8, 8] x) => (y) <int64[3] grouped = {0, 2, -1}, float[2] one = {1, 1}, float[2] zero = {0, 0}> {
  groups = Reshape(x, grouped)
  normal = InstanceNormalization(groups, one, zero)
  shape = Shape(x)
  y = Reshape(normal, shape)
}
)"}};

}  // namespace ortdiag::passes
