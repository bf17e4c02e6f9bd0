// An initializer that is an input too may be replaced by a caller, so nothing that reads it can be
// folded.
#include <algorithm>

#include "context.hpp"

namespace ortdiag::passes {
namespace {

void freeze_weights(const Context& c, Proposals& proposals) {
  if (c.graph.nodes().empty()) return;
  // The change is to no node in particular, so the first stands for it.
  const Node& first = c.graph.node(0);
  Patch patch = c.patch(first);
  for (const auto& [name, value] : c.graph.values) {
    if (value.is_overridable && value.constant) patch.constants.emplace_back(name, value.constant);
  }
  patch.is_asked_for = true;
  if (!patch.constants.empty()) proposals.patches.push_back(patch.becomes(first));
}

bool lists_weights(const graph::Graph& graph) {
  return std::ranges::any_of(graph.values,
                             [](const auto& entry) { return entry.second.is_overridable; });
}

void note_listed_weights(const Outcome& outcome, Notes& notes) {
  if (outcome.options.passes.contains(&kFreezeWeights) || !lists_weights(outcome.result.graph))
    return;
  notes.emplace_back(
      "Some weights are inputs too, so no pass folds, fuses or converts them. --freeze-weights "
      "allows that.");
}

}  // namespace

const Pass kFreezeWeights{
    .name = "freeze-weights",
    .summary = "Takes initializers out of the inputs, so that they fold.",
    .opt_in = {.flag = "--freeze-weights",
               .help = "Take initializers out of the inputs, so that they fold",
               .gives = "frozen weights",
               .could_apply = lists_weights},
    .propose = freeze_weights,
    .add_notes = note_listed_weights,
    .details = R"md(
A caller can then no longer replace them.
)md",
    .example = {18, R"(
g (float[2] x, float[2] w = {1, 2}) => (y) {
  y = Mul(x, w)
}
)"}};

}  // namespace ortdiag::passes
