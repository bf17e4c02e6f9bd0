// What can be said of a finished rewrite.
#include <fmt/format.h>

#include <algorithm>

#include "context.hpp"

namespace ortdiag::passes {

int64_t Result::changes_by(const Pass& pass) const {
  return std::ranges::count_if(applied,
                               [&](const Applied& each) { return each.change.pass == &pass; });
}

int64_t Result::cuda_only_changes() const {
  return std::ranges::count_if(applied, &Applied::is_cuda_only);
}

std::vector<Refusal> Result::refusals_of(const Pass& pass) const {
  std::vector<Refusal> own = refusals;
  std::erase_if(own, [&](const Refusal& refusal) { return refusal.pass != &pass; });
  return own;
}

NodesByPass try_opt_in_passes(const graph::Graph& graph, const Options& options) {
  NodesByPass offers;
  for (const Pass* pass : kAllPasses) {
    if (!pass->opt_in.could_apply || options.passes.contains(pass)) continue;
    if (!pass->opt_in.could_apply(graph)) continue;
    Options trial = options;
    trial.passes = {pass};
    trial.is_trial = true;
    // Later sweeps also change the nodes that the first one made.
    std::set<std::string> given;
    for (const Node& node : graph.nodes()) {
      if (!node.op.is("Cast")) given.insert(graph::user_name(node.name));
    }
    for (const Applied& applied : rewrite(graph, trial).applied) {
      for (const std::string& node : applied.nodes) {
        if (given.contains(node)) offers[pass].insert(node);
      }
    }
  }
  return offers;
}

Notes write_notes(const Outcome& outcome) {
  Notes notes;
  const std::map<std::string, int>& before = outcome.before.opsets;
  const std::map<std::string, int>& after = outcome.result.graph.opsets;
  if (before.contains("") && before.at("") != after.at(""))
    notes.emplace_back(fmt::format("The opset moved from {} to {}.", before.at(""), after.at("")));
  for (const Pass* pass : kAllPasses) {
    if (pass->add_notes) pass->add_notes(outcome, notes);
    if (!pass->changes_results() || outcome.result.changes_by(*pass) == 0) continue;
    notes.emplace_back(fmt::format(
        "{} changes results by more than rounding. Check the accuracy on your own data, as with "
        "`ortdiag compare --input`.",
        pass->opt_in.flag));
  }
  return notes;
}

}  // namespace ortdiag::passes
