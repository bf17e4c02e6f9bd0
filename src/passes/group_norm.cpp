// GroupNorm, however it was spelled, in the form that the user picked.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "context.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/graph/patterns.hpp"

namespace ortdiag::passes {
namespace {

using graph::GroupNorm;

constexpr int kStandardOpset = 21;

bool is_uniform_in_groups(const GroupNorm& norm) {
  const size_t members = norm.gamma.size() / norm.groups;
  for (size_t channel = 0; channel < norm.gamma.size(); ++channel) {
    const size_t first = channel - channel % members;
    if (norm.gamma[channel] != norm.gamma[first] || norm.beta[channel] != norm.beta[first])
      return false;
  }
  return true;
}

// No other form around that operator is faster than PyTorch's.
bool is_portable_already(const Context& c, const GroupNorm& norm) {
  return std::ranges::any_of(
      norm.nodes, [&](NodeId id) { return c.graph.node(id).op.is("InstanceNormalization"); });
}

// Both Reshapes change only axes 1 and 2, so their targets are constant whatever the batch and the
// image's size.
std::string portable(Patch& patch, const GroupNorm& norm, const std::string& x, DType dtype,
                     size_t rank) {
  const int64_t channels = std::ssize(norm.gamma);
  const bool needs_scaling = !is_uniform_in_groups(norm);
  std::vector<double> scale(norm.groups, 1);
  std::vector<double> bias(norm.groups, 0);
  for (int64_t group = 0; !needs_scaling && group < norm.groups; ++group) {
    scale[group] = norm.gamma[group * channels / norm.groups];
    bias[group] = norm.beta[group * channels / norm.groups];
  }
  Shape target(rank, 0);
  target[1] = norm.groups;
  target[2] = -1;
  const std::string normal =
      patch.add("InstanceNormalization",
                {patch.reshape(x, target), patch.constant(dtype, {norm.groups}, scale),
                 patch.constant(dtype, {norm.groups}, bias)},
                {{"epsilon", norm.epsilon}});
  target[1] = channels;
  std::string restored = patch.reshape(normal, target);
  if (!needs_scaling) return restored;

  // With a mean of 0 and a variance of 1 - epsilon, this is one pass that scales and shifts. Both
  // are exact in any type.
  constexpr float kEpsilon = 1.0F / 128;
  const auto per_channel = [&](const std::vector<double>& values) {
    return patch.constant(dtype, {channels}, values);
  };
  return patch.add("BatchNormalization",
                   {restored, per_channel(norm.gamma), per_channel(norm.beta), per_channel({0}),
                    per_channel({1 - kEpsilon})},
                   {{"epsilon", kEpsilon}});
}

// ONNX Runtime places the contrib operator on CUDA whatever its arguments, and refuses these only
// when it runs.
const char* contrib_limit(const GroupNorm& norm, DType dtype, const Exprs& shape) {
  const int64_t members = std::ssize(norm.gamma) / norm.groups;
  if (members % 2 != 0 || members > 512)
    return "com.microsoft.GroupNorm needs an even number of channels per group, 512 at most";
  if (dtype != DType::Float && dtype != DType::Float16)
    return "com.microsoft.GroupNorm takes only float and float16";
  if (graph::product({shape.begin() + 1, shape.end()}).least() > INT32_MAX)
    return "com.microsoft.GroupNorm indexes a sample with 32 bits";
  return nullptr;
}

// The last node of x * Sigmoid(x), if that is all that reads x.
const Node* following_silu(const Context& c, const Node& last) {
  const std::span<const graph::Use> uses = c.graph.uses(last.output());
  if (uses.size() != 2 || c.graph.is_output(last.output())) return nullptr;
  const Node& gate = c.graph.node(uses[0].node);
  const Node* product =
      gate.op.is("Sigmoid") && gate.parent == last.parent ? c.next(&gate, "Mul") : nullptr;
  return product == &c.graph.node(uses[1].node) ? product : nullptr;
}

std::string contrib(Patch& patch, const GroupNorm& norm, const std::string& x, size_t rank,
                    bool with_silu) {
  Shape to_last(rank);
  std::iota(to_last.begin(), to_last.end(), 0);
  Shape to_first = to_last;
  std::rotate(to_last.begin() + 1, to_last.begin() + 2, to_last.end());
  std::rotate(to_first.begin() + 1, to_first.end() - 1, to_first.end());
  const int64_t channels = std::ssize(norm.gamma);

  const std::string turned = patch.transpose(x, to_last);
  const Attributes attributes{{"groups", norm.groups},
                              {"epsilon", norm.epsilon},
                              {"activation", int64_t{with_silu ? 1 : 0}}};
  std::string y = patch.add(Operation{std::string(kMicrosoftDomain), "GroupNorm", 1, attributes},
                            {rank == 4 ? turned : patch.reshape(turned, {0, 0, -1, channels}),
                             patch.constant(DType::Float, {channels}, norm.gamma),
                             patch.constant(DType::Float, {channels}, norm.beta)},
                            1)[0];
  if (rank != 4) y = patch.add("Reshape", {y, patch.add("Shape", {turned})});
  return patch.transpose(y, to_first);
}

std::string standard(Patch& patch, const GroupNorm& norm, const std::string& x, DType dtype) {
  const Shape channels{std::ssize(norm.gamma)};
  return patch.add(
      "GroupNormalization",
      {x, patch.constant(dtype, channels, norm.gamma), patch.constant(dtype, channels, norm.beta)},
      {{"num_groups", norm.groups}, {"epsilon", norm.epsilon}});
}

void fuse(const Context& c, const GroupNorm& norm, Proposals& proposals) {
  const Node& last = c.graph.node(norm.nodes.back());
  const DType result = c.dtype(last.output());
  // A narrowing Cast stays after the statistics.
  const DType dtype = holds_every_value(result, c.dtype(norm.input)) ? result : c.dtype(norm.input);
  if (dtype == DType::Double)
    return proposals.add(c, last,
                         Declined{"in float64, the CPU provider could not load the result"});
  const Exprs& shape = *c.shape(norm.input);
  GroupNormForm form = c.options.group_norm;
  if (const char* limit =
          form == GroupNormForm::Contrib ? contrib_limit(norm, dtype, shape) : nullptr) {
    proposals.add(c, last, Declined{limit});
    form = GroupNormForm::Portable;
  }
  if (form == GroupNormForm::Standard && c.opset() < kStandardOpset) form = GroupNormForm::Portable;
  if (form == GroupNormForm::Portable && is_portable_already(c, norm)) return;
  if (form == GroupNormForm::Standard && norm.nodes.size() == 1) return;

  // The Reshapes have a -1, as do those that the standard operator expands to. cuDNN takes no empty
  // tensor either.
  if (std::ranges::any_of(shape, &Expr::may_be_zero))
    return proposals.add(c, last, Declined{"its input may be empty, which the fused forms reject"});

  const Node* silu =
      form == GroupNormForm::Contrib && dtype == result ? following_silu(c, last) : nullptr;
  Patch patch = c.patch(silu ? *silu : last);
  patch.absorbed = norm.nodes;
  patch.is_asked_for = form != GroupNormForm::Portable;
  patch.is_cuda_only = form == GroupNormForm::Contrib;
  const std::string x = patch.cast(norm.input, dtype);
  std::string y;
  switch (form) {
    case GroupNormForm::Portable: y = portable(patch, norm, x, dtype, shape.size()); break;
    case GroupNormForm::Contrib: y = contrib(patch, norm, x, shape.size(), silu != nullptr); break;
    case GroupNormForm::Standard: y = standard(patch, norm, x, dtype); break;
  }
  proposals.patches.push_back(patch.gives(dtype == result ? y : patch.cast(y, result)));
}

// The opset that the model must first move to, if this layer is to take the chosen form.
std::optional<int> needed_opset(const Context& c, const Node& anchor) {
  // Opset 18's GroupNormalization is deprecated.
  if (c.options.group_norm == GroupNormForm::Standard)
    return c.opset() < kStandardOpset && !anchor.op.is("GroupNormalization")
               ? std::optional(kStandardOpset)
               : std::nullopt;
  if (c.options.group_norm != GroupNormForm::Portable || c.opset() <= kStandardOpset)
    return std::nullopt;
  const std::vector types(3, DType::Float);
  const bool has_kernel =
      c.cuda_takes({{"", "InstanceNormalization", c.opset()}, types, {DType::Float}});
  return has_kernel || anchor.op.is("InstanceNormalization") ? std::nullopt
                                                             : std::optional(kStandardOpset);
}

void fuse_group_norms(const Context& c, Proposals& proposals) {
  bool may_move = true;
  for (const Node& node : c.graph.nodes()) {
    if (!node.op.is("InstanceNormalization") && !node.op.is("GroupNormalization") &&
        !node.op.is("ReduceMean"))
      continue;
    const std::optional<GroupNorm> norm = graph::match_group_norm(c.graph, c.shapes, c.id_of(node));
    if (!norm) continue;
    if (const std::optional<int> opset = needed_opset(c, node);
        opset && std::exchange(may_move, false)) {
      auto converted = convert_to_opset(c, *opset);
      if (auto* patches = std::get_if<std::vector<Patch>>(&converted)) {
        proposals.patches = std::move(*patches);
        proposals.opset = opset;
        return;
      }
      proposals.add(c, node, std::get<Declined>(converted));
    }
    fuse(c, *norm, proposals);
  }
}

void note_group_norms(const Outcome& outcome, Notes& notes) {
  std::map<std::string, int64_t> refused;
  for (const Refusal& refusal : outcome.result.refusals_of(kGroupNorm)) ++refused[refusal.why];
  for (const auto& [why, count] : refused) {
    notes.emplace_back(fmt::format("{} not in the form that was asked for: {}.",
                                   counted(count, "GroupNorm is", "GroupNorms are"), why));
  }
  const bool has_portable =
      outcome.result.changes_by(kGroupNorm) + outcome.result.changes_by(kGroupNormRows) > 0;
  if (!has_portable) return;
  if (outcome.options.group_norm == GroupNormForm::Portable) {
    notes.emplace_back(
        "GroupNorm is still in standard operators, and loads anywhere. --fuse makes each one fused "
        "kernel, for CUDA only.");
  } else if (outcome.result.cuda_only_changes() > 0) {
    notes.emplace_back(
        "The model now needs the CUDA provider: com.microsoft.GroupNorm has no CPU kernel.");
  } else if (count_nodes(outcome.result.graph, "GroupNormalization") > 0) {
    notes.emplace_back(
        "GroupNormalization is for other runtimes. ONNX Runtime has no CUDA kernel for it, and "
        "expands each into 29 nodes, some of them on the CPU. Those lose the variance, and can "
        "give NaN, where a group's mean is far larger than its spread.");
  }
}

}  // namespace

const Pass kGroupNorm{.name = "groupnorm",
                      .summary = "Fuses GroupNorm into the form that --groupnorm picks.",
                      .assumes = "the layer's input is not empty.",
                      .propose = fuse_group_norms,
                      .add_notes = note_group_norms,
                      .details = R"md(
The pass finds Reshape, InstanceNormalization, Reshape, Mul and Add, the mean and variance form, and
GroupNormalization, at any rank and with casts. It leaves float64 alone, since the CPU provider
could not load the result.

| form | result | mind that |
| --- | --- | --- |
| `portable` | InstanceNormalization and BatchNormalization between constant Reshapes | It loads anywhere. A layer that has an InstanceNormalization already is left to [groupnorm-rows](#groupnorm-rows). From opset 22 the model moves to 21 if CUDA lacks these. |
| `contrib` | `com.microsoft.GroupNorm` between Transposes, with a following SiLU absorbed | The default with `--fuse`. The model then needs CUDA. It takes float32 or float16, and an even number of channels per group up to 512; other layers get the portable form. A sample must have fewer than 2^31 elements. |
| `standard` | GroupNormalization, at opset 21 | It is for other runtimes. ONNX Runtime has no CUDA kernel for it and expands it into 29 nodes. Where that would add copies, as on 1.22, it is not made. |
)md",
                      .example = {21, R"(
g (float[1, 4, 8] x) => (y) <float[4] w = {1, 2, 3, 4}> {
  y = GroupNormalization<num_groups = 2>(x, w, w)
}
)"}};

}  // namespace ortdiag::passes
