// Finds the fastest change by measuring. Each step is added to the best change so far, runs in turn
// with it, and stays if it gains.
#pragma once
#include "ortdiag/changes/change.hpp"
#include "ortdiag/engines/engine.hpp"
#include "ortdiag/report/tune_report.hpp"
#include "ortdiag/verify/difference.hpp"

namespace ortdiag::jobs {

// What `open` throws for a change whose outputs are known to be wrong.
struct WrongOutputs : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Search {
  const graph::Graph& graph;
  std::vector<changes::Change> steps;
  // Gives a session that has started, on the same inputs every time.
  std::function<std::unique_ptr<engines::Session>(const changes::Change&)> open;
  engines::Schedule schedule;  // Its budget is for the whole search.
  verify::Tolerance tolerance;
  engines::Progress progress;
};

struct SearchResult {
  changes::Change best;
  double before = 0;
  double after = 0;
  std::vector<report::Attempt> attempts;
  Notes notes;
};

// A step that fails is listed. If the unchanged model does, that is thrown.
SearchResult find_fastest(const Search& search);

// One that has not been tried.
report::Attempt attempt_at(const changes::Change& step, const graph::Graph& graph);

}  // namespace ortdiag::jobs
