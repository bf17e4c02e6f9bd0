// The order matters: the sized run, warm-up, untraced runs for the latency, and only then traced
// ones, since tracing can slow a process even after it ends.
#include "measure.hpp"

#include <algorithm>
#include <ctime>
#include <utility>

#include "ortdiag/timeline/trace_check.hpp"

namespace ortdiag::engines {
namespace {

using timeline::Nanoseconds;
using timeline::Run;

constexpr int kMostTracedRuns = 20;

Nanoseconds duration(const Run& run) { return run.end - run.begin; }

// By region where there is one. The GPU's clock is only interpolated onto the host's, so time is
// the last resort.
void distribute(std::vector<backend::Activity> activities, std::vector<Run>& runs) {
  for (backend::Activity& activity : activities) {
    uint64_t step = activity.region.value_or(0);
    for (Run& run : runs) {
      if (activity.region ? step < run.steps.size()
                          : activity.begin >= run.begin && activity.begin < run.end) {
        if (activity.region) activity.region = step;
        run.activities.push_back(std::move(activity));
        break;
      }
      step -= run.steps.size();
    }
  }
}

std::vector<Run> trace_on_gpu(runtime::Executor& executor, backend::Backend& backend,
                              Budget& budget, int wanted, backend::Trace& trace) {
  std::vector<Run> runs;
  uint64_t regions = 0;
  backend.start_trace();
  // The first one pays for the tracer's start, and is dropped.
  while (runs.size() < 2 || (std::cmp_less_equal(runs.size(), wanted) && budget.allows(1))) {
    regions += runs.emplace_back(executor.traced_run(regions)).steps.size();
    budget.record(duration(runs.back()));
  }
  trace = backend.stop_trace();
  distribute(std::exchange(trace.activities, {}), runs);
  runs.erase(runs.begin());
  return runs;
}

}  // namespace

Measurement measure(runtime::Executor& executor, backend::Backend& backend,
                    timeline::TimeBasis basis, const Schedule& schedule, const Progress& progress) {
  const bool on_gpu = basis == timeline::TimeBasis::Gpu;
  Measurement result;
  progress("first run");
  Budget budget(schedule.budget_seconds);
  const Nanoseconds first = executor.sizing_run();
  budget.record(first);
  // On a GPU the first run is mostly cuDNN's planning, which says nothing about the others.
  if (on_gpu) budget = Budget(schedule.budget_seconds);

  // The second run lays out ONNX Runtime's memory pattern, and gives warm times for the CPU nodes.
  progress("warming up");
  int warmed = 0;
  if (schedule.warmup > 0 && budget.allows(0.5)) {
    budget.record(executor.sizing_run());
    ++warmed;
  }
  result.sized_run = executor.take_sized_run();
  for (; warmed < schedule.warmup && budget.allows(0.3); ++warmed) budget.record(executor.run());

  progress("timing");
  std::vector<double> samples;
  std::vector<Run> runs;
  const uint64_t allocations = backend.system_allocations();
  const std::clock_t cpu_start = std::clock();
  const double start = budget.elapsed();
  while (std::ssize(samples) < schedule.runs &&
         (budget.allows(on_gpu ? 0.7 : 1) || (on_gpu && samples.empty()))) {
    // On the host, noting the steps costs next to nothing, so the same runs serve for both.
    if (!on_gpu) runs.push_back(executor.traced_run(0));
    const Nanoseconds latency = on_gpu ? executor.run() : duration(runs.back());
    budget.record(latency);
    samples.push_back(microseconds(latency));
  }
  result.busy_cores =
      static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC / (budget.elapsed() - start);
  result.allocations = backend.system_allocations() - allocations;
  result.cut_short = std::ssize(samples) < schedule.runs;
  result.latency = observation::summarize_latency(std::move(samples), microseconds(first));

  if (on_gpu) {
    progress("tracing");
    runs = trace_on_gpu(executor, backend, budget, std::min(schedule.runs, kMostTracedRuns),
                        result.trace);
  }
  for (Run& run : runs) timeline::add_cpu_nodes(run, result.sized_run);
  if (on_gpu)
    result.trace_fault =
        timeline::keep_sound_runs(runs, result.sized_run, result.trace.dropped_records);
  result.typical_runs = middle_half(std::move(runs));
  if (result.typical_runs.empty()) result.typical_runs.push_back(result.sized_run.run);
  return result;
}

}  // namespace ortdiag::engines
