#include "attribution.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace ortdiag::engines {
namespace {

using backend::Activity;
using backend::ActivityKind;
using timeline::Nanoseconds;

// The profile rounds both the start and the length of an event down to whole microseconds.
constexpr Nanoseconds kProfileRounding = 2000;

// The GPU may do the work much later, so it is the call that tells whose it is.
Nanoseconds time_of_issue(const trace::Record& record) {
  return record.call.thread == 0 ? record.begin : std::midpoint(record.call.begin, record.call.end);
}

class StepFinder {
 public:
  explicit StepFinder(const timeline::Run& run) : steps_(run.steps) {
    for (size_t i = 0; i < steps_.size(); ++i) {
      std::optional<size_t> holder = i > 0 ? std::optional(i - 1) : std::nullopt;
      while (holder && steps_[*holder].end <= steps_[i].begin) holder = holders_[*holder];
      holders_.push_back(holder);
    }
  }

  std::optional<size_t> innermost_at(Nanoseconds time) const {
    const auto after = std::ranges::upper_bound(steps_, time, {}, &timeline::Step::begin);
    if (after == steps_.begin()) return std::nullopt;
    std::optional<size_t> step = after - steps_.begin() - 1;
    while (step && steps_[*step].end + kProfileRounding <= time) step = holders_[*step];
    return step;
  }

 private:
  const std::vector<timeline::Step>& steps_;
  std::vector<std::optional<size_t>> holders_;  // The If, Loop or Scan around each step.
};

Activity activity_of(const trace::Record& record, Nanoseconds start) {
  Activity activity{.kind = record.kind,
                    .name = record.name,
                    .begin = record.begin - start,
                    .end = record.end - start,
                    .bytes = record.bytes,
                    .blocks_host = record.blocks_host};
  if (const backend::ApiCall& call = record.call; call.thread != 0)
    activity.call = {call.begin - start, call.end - start, call.thread};
  return activity;
}

void add_activities(std::span<const trace::Record* const> records, uint32_t thread,
                    Nanoseconds start, timeline::Run& run) {
  const StepFinder finder(run);
  std::vector<Activity> foreign;
  for (const trace::Record* record : records) {
    Activity activity = activity_of(*record, start);
    if (record->call.thread == thread) {
      activity.region = finder.innermost_at(time_of_issue(*record) - start);
      run.activities.push_back(std::move(activity));
    } else if (activity.kind != ActivityKind::Wait && !activity.is_transfer()) {
      // It keeps the GPU busy, but it is no node's. Another thread's copies and waits are not the
      // model's either.
      foreign.push_back(std::move(activity));
    }
  }
  // Of two kernels at once, the first in the list is charged.
  std::ranges::move(foreign, std::back_inserter(run.activities));
}

}  // namespace

void attribute(const runner::TraceResult& traced, const Profile& profile,
               std::span<timeline::Run> runs) {
  std::vector<const trace::Record*> records;
  records.reserve(traced.gpu.records.size());
  for (const trace::Record& record : traced.gpu.records) records.push_back(&record);
  const auto issued = [](const trace::Record* record) { return time_of_issue(*record); };
  std::ranges::stable_sort(records, {}, issued);

  for (timeline::Run& run : runs) {
    const Nanoseconds start = traced.origin + std::llround(profile.runs[run.number].begin * 1e3);
    const auto first = std::ranges::lower_bound(records, start, {}, issued);
    const auto last =
        std::ranges::upper_bound(records, start + run.end + kProfileRounding, {}, issued);
    add_activities({first, last}, traced.thread, start, run);
  }
}

// A wait with nothing queued returns at once, so it is not counted.
std::vector<observation::Effort> count_efforts(const timeline::Run& run, size_t node_count) {
  std::vector<observation::Effort> efforts(node_count);
  observation::Effort of_no_node;
  bool has_queued_work = false;
  for (const Activity& activity : run.activities) {
    const auto node = activity.region ? run.steps[*activity.region].node : std::nullopt;
    observation::Effort& effort = node ? efforts[*node] : of_no_node;
    if (activity.kind != ActivityKind::Wait) has_queued_work = true;
    if (activity.kind != ActivityKind::Wait && !activity.is_transfer()) ++effort.launches;
    if (activity.kind == ActivityKind::Upload) ++effort.uploads;
    if (activity.blocks_host && std::exchange(has_queued_work, false)) ++effort.waits;
  }
  return efforts;
}

}  // namespace ortdiag::engines
