// Looks for inputs that the original model takes, and that a wrong rewrite would trip over.
#pragma once
#include "ortdiag/engines/cpu_runner.hpp"
#include "ortdiag/graph/size_assumptions.hpp"

namespace ortdiag::verify {

struct Trial {
  engines::Feeds feeds;
  engines::Outputs expected;
  // "'rate' above 16000", if an input was set by a constant of the model.
  std::string chosen_values;
  bool has_odd_mask = false;  // It may hide every key, or hold other values than 0 and 1.
};

// What the original does when a dynamic axis is 0.
enum class WhenEmpty : uint8_t { Fails, GivesEmptyOutputs, GivesAnswer };

struct Trials {
  std::vector<Trial> runs;
  size_t ordinary_runs = 0;                          // Those after them look for trouble.
  std::map<graph::InputAxis, WhenEmpty> when_empty;  // Of the axes that were tried so.
  std::string first_failure;
  std::string failure_on_given;  // Why the user's own inputs or sizes gave no run.
};

// `graph` has the inputs of the rewritten models, which may be more fixed than the original's.
Trials find_trials(engines::CpuRunner& original, const graph::Graph& graph,
                   const inputs::InputRequest& request);

}  // namespace ortdiag::verify
