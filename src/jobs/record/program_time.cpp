#include "program_time.hpp"

#include <algorithm>

namespace ortdiag::jobs {
namespace {

using observation::Durations;

// Each has the sum of its calls' times.
std::vector<report::TimePart> parts_inside(const observation::Recording& recording) {
  Durations creations = recording.failed_creations;
  Durations first_runs;
  Durations failed_runs;
  std::vector<report::TimePart> steady;
  for (const observation::SessionSetup& setup : recording.setups) {
    creations.add(setup.creation);
    first_runs.add(setup.sum(&observation::RunGroup::first));
    failed_runs.add(setup.sum(&observation::RunGroup::failed));
    const Durations runs = setup.steady();
    steady.push_back({"steady-runs", setup.name, runs.count, runs.total});
  }
  std::ranges::stable_sort(steady, std::greater(), &report::TimePart::time_us);

  std::vector<report::TimePart> parts{{"session-creation", {}, creations.count, creations.total},
                                      {"first-runs", {}, first_runs.count, first_runs.total}};
  parts.insert(parts.end(), steady.begin(), steady.end());
  parts.push_back({"failed-runs", {}, failed_runs.count, failed_runs.total});
  std::erase_if(parts, [](const report::TimePart& part) { return part.count == 0; });
  parts.push_back({.kind = "recorder", .time_us = recording.recorder});
  return parts;
}

}  // namespace

double overlap_factor(const observation::Recording& recording) {
  double sum = 0;
  for (const report::TimePart& part : parts_inside(recording)) sum += part.time_us;
  return sum > recording.busy ? recording.busy / sum : 1;
}

report::ProgramTime split_program_time(const observation::Recording& recording) {
  report::ProgramTime time{.total_us = recording.total,
                           .parts = parts_inside(recording),
                           .before_first_call_us = recording.before_first_call,
                           .after_last_call_us = recording.after_last_call};
  const double factor = overlap_factor(recording);
  double outside = recording.total;
  for (report::TimePart& part : time.parts) {
    part.time_us *= factor;
    outside -= part.time_us;
  }
  time.parts.push_back({.kind = "outside", .time_us = std::max(0.0, outside)});
  time.between_calls_us =
      std::max(0.0, outside - time.before_first_call_us - time.after_last_call_us);
  return time;
}

}  // namespace ortdiag::jobs
