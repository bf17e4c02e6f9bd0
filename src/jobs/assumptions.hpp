// A rewrite may take something for granted about the inputs' sizes only if it gains by that, and
// only if it says so.
#pragma once
#include "ortdiag/passes/passes.hpp"
#include "ortdiag/verify/trials.hpp"

namespace ortdiag::jobs {

// The axes that the model itself forces not to be empty. That stays true of the inputs that it
// takes, even once a pass has removed the node that showed it.
graph::SizeAssumptions proven_sizes(const graph::Graph& graph);

struct Assumed {
  graph::SizeAssumptions sizes;
  std::vector<std::string> statements;
  passes::Result result;
  std::optional<graph::SizeAssumptions> at_first;  // As passes::Options has it.
};

// Rewrites the graph under the fewest assumptions that lose nothing. `options` has the proven ones.
Assumed rewrite_assuming_least(const graph::Graph& graph, passes::Options options,
                               const verify::Trials& trials);

// Whether any pass fuses. Those can do little with no assumption, so they get some without a trial.
bool fuses(const passes::Options& options);

}  // namespace ortdiag::jobs
