#pragma once
#include "../running.hpp"

namespace ortdiag::engines {

struct Measurement {
  timeline::SizedRun sized_run;
  observation::Latency latency;
  bool cut_short = false;
  std::vector<timeline::Run> typical_runs;  // The middle half of the traced runs, by duration.
  backend::Trace trace;                     // Its activities have moved into the runs.
  std::optional<std::string> trace_fault;   // If there is one, the runs hold no activities.
  uint64_t allocations = 0;
  double busy_cores = 0;
};

Measurement measure(runtime::Executor& executor, backend::Backend& backend,
                    timeline::TimeBasis basis, const Schedule& schedule, const Progress& progress);

}  // namespace ortdiag::engines
