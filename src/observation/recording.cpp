#include "ortdiag/observation/recording.hpp"

#include <algorithm>

namespace ortdiag::observation {

Durations RunGroup::steady() const {
  Durations all = repeated;
  all.add(changed);
  return all;
}

Durations RunGroup::typical() const { return unprofiled.count > 0 ? unprofiled : steady(); }

bool RunGroup::keeps_data_on_gpu() const {
  const auto is_on_gpu = [](const RecordedInput& input) { return input.device != "cpu"; };
  return has_outputs_on_gpu || (inputs && std::ranges::any_of(*inputs, is_on_gpu));
}

bool SessionSetup::asked_for_cuda() const {
  return asked_providers && std::ranges::count(*asked_providers, kCudaProvider) > 0;
}

Durations SessionSetup::sum(Durations RunGroup::* kind) const {
  Durations all;
  for (const RunGroup& group : groups) all.add(group.*kind);
  return all;
}

Durations SessionSetup::steady() const {
  Durations all = sum(&RunGroup::repeated);
  all.add(sum(&RunGroup::changed));
  return all;
}

std::optional<size_t> SessionSetup::main_group() const {
  const auto merit = [&](size_t index) {
    const bool is_traced = std::ranges::count(trace.runs, index, &TracedRun::group) > 0;
    return std::tuple(is_traced, groups[index].steady().total, groups[index].first.total);
  };
  std::optional<size_t> best;
  for (size_t index = 0; index < groups.size(); ++index) {
    const RunGroup& group = groups[index];
    const bool has_run = group.first.count + group.repeated.count + group.changed.count > 0;
    if (group.inputs && has_run && (!best || merit(index) > merit(*best))) best = index;
  }
  return best;
}

}  // namespace ortdiag::observation
