#include "ortdiag/timeline/trace_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "ortdiag/core/text.hpp"

namespace ortdiag::timeline {
namespace {

bool ran_on_gpu(const backend::Activity& activity) {
  return activity.kind != backend::ActivityKind::Wait;
}

int64_t count_gpu_records(const Run& run) {
  return std::ranges::count_if(run.activities, ran_on_gpu);
}

// How far the farthest record lies before the run's start or after its end.
Nanoseconds overhang(const Run& run) {
  Nanoseconds farthest = 0;
  for (const backend::Activity& activity : run.activities)
    farthest = std::max({farthest, run.begin - activity.begin, activity.end - run.end});
  return farthest;
}

// The GPU's clock is only interpolated onto the host's, so a record may be a little off.
Nanoseconds tolerated_overhang(const Run& run) {
  constexpr Nanoseconds kLeast = 20'000;
  return std::max(kLeast, (run.end - run.begin) / 100);
}

bool gives_gpu_work(const Step& step, const StepSize& size) {
  if (step.kind == StepKind::Copy) return size.work.bytes > 0;
  return step.kind == StepKind::CudaNode &&
         (size.routines.has_own_kernel || !size.routines.library_calls.empty());
}

// The steps that gave the GPU work in the sized run, and have no record here.
int64_t count_silent_steps(const Run& run, const SizedRun& sized_run) {
  // Random numbers can steer a run away from the sized run.
  if (!std::ranges::equal(run.steps, sized_run.run.steps, {}, &Step::node, &Step::node)) return 0;
  std::vector<bool> has_record(run.steps.size());
  for (const backend::Activity& activity : run.activities) {
    if (activity.region && ran_on_gpu(activity)) has_record[*activity.region] = true;
  }
  int64_t silent = 0;
  for (size_t i = 0; i < run.steps.size(); ++i) {
    if (!has_record[i] && gives_gpu_work(run.steps[i], sized_run.sizes[i])) ++silent;
  }
  return silent;
}

// The median count among the runs that take as many steps as the sized run.
int64_t usual_record_count(const std::vector<Run>& runs, const SizedRun& sized_run) {
  std::vector<int64_t> counts;
  for (const Run& run : runs) {
    if (run.steps.size() == sized_run.run.steps.size()) counts.push_back(count_gpu_records(run));
  }
  std::ranges::sort(counts);
  return counts.empty() ? 0 : counts[counts.size() / 2];
}

std::optional<std::string> find_fault(const Run& run, const SizedRun& sized_run,
                                      int64_t usual_records) {
  if (const Nanoseconds outside = overhang(run); outside > tolerated_overhang(run))
    return fmt::format("records lie up to {} outside their run",
                       format_time(static_cast<double>(outside) / 1e3));
  if (const int64_t silent = count_silent_steps(run, sized_run); silent > 0)
    return fmt::format("a run has no record of {}",
                       counted(silent, "node or copy", "nodes or copies"));
  const int64_t lacking = usual_records - count_gpu_records(run);
  if (run.steps.size() == sized_run.run.steps.size() && lacking > 0)
    return fmt::format("a run has {} fewer than the others", counted(lacking, "record"));
  return std::nullopt;
}

}  // namespace

void align_gpu_clock(std::span<Run> runs) {
  constexpr Nanoseconds kLargestShift = 1'000'000'000;
  Nanoseconds least = -kLargestShift;
  Nanoseconds most = kLargestShift;
  for (const Run& run : runs) {
    for (const backend::Activity& activity : run.activities | std::views::filter(ran_on_gpu)) {
      least = std::max(least, run.begin - activity.begin);
      most = std::min(most, run.end - activity.end);
    }
  }
  if (least > most) return;
  const Nanoseconds shift = std::clamp<Nanoseconds>(0, least, most);
  for (Run& run : runs) {
    for (backend::Activity& activity : run.activities | std::views::filter(ran_on_gpu)) {
      activity.begin += shift;
      activity.end += shift;
    }
  }
}

std::optional<std::string> keep_sound_runs(std::vector<Run>& runs, const SizedRun& sized_run,
                                           uint64_t dropped_records) {
  align_gpu_clock(runs);
  const int64_t usual_records = usual_record_count(runs, sized_run);
  std::optional<std::string> reason;
  size_t faulty = 0;
  for (const Run& run : runs) {
    if (const std::optional<std::string> fault = find_fault(run, sized_run, usual_records)) {
      reason = fault;
      ++faulty;
    }
  }
  if (dropped_records == 0 && 2 * faulty < runs.size()) {
    std::erase_if(runs, [&](const Run& run) {
      return find_fault(run, sized_run, usual_records).has_value();
    });
    return std::nullopt;
  }
  for (Run& run : runs) run.activities.clear();
  if (dropped_records > 0)
    return "CUPTI dropped " + counted(static_cast<int64_t>(dropped_records), "record");
  return reason;
}

}  // namespace ortdiag::timeline
