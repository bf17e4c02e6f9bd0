// A program whose shapes change on every run never shows what a run costs when they repeat.
#include "../running.hpp"
#include "reopen.hpp"

namespace ortdiag::engines {
namespace {

constexpr double kReplayBudget = 5;

// Each set of feeds is run twice in a row. It is sent before both runs, so that the two differ only
// in whether the shapes have changed.
std::vector<double> time_shape_changes(RunnerProcess& process,
                                       const std::vector<std::vector<inputs::Feed>>& feed_sets) {
  const Budget budget(kReplayBudget);
  std::vector<double> extra_times;
  for (const std::vector<inputs::Feed>& feeds : feed_sets) {
    process.feed(feeds, false);
    const double changed = process.run(1).latencies.front();
    process.feed(feeds, false);
    const double repeated = process.run(1).latencies.front();
    extra_times.push_back(changed - repeated);
    if (extra_times.size() >= 2 && !budget.allows(1)) break;
  }
  return extra_times;
}

bool revisits_shapes(const observation::SessionSetup& setup) {
  const auto is_noted = [](const observation::RunGroup& group) { return group.inputs.has_value(); };
  const int64_t changes = setup.sum(&observation::RunGroup::changed).count;
  return std::ranges::all_of(setup.groups, is_noted) && changes > 2 * std::ssize(setup.groups);
}

}  // namespace

std::optional<double> replay_shape_changes(const observation::SessionSetup& setup,
                                           const graph::Model& model, const SessionConfig& config,
                                           const std::vector<inputs::InputRequest>& requests) {
  std::vector<double> extra_times;
  const auto replay = [&](RunnerProcess& process) {
    std::vector<std::vector<inputs::Feed>> feed_sets;
    for (const inputs::InputRequest& request : requests)
      feed_sets.push_back(inputs::make_inputs(model.graph(), request).feeds);
    extra_times = time_shape_changes(process, feed_sets);
    // A shape that has been seen before can be far cheaper than a new one.
    if (revisits_shapes(setup)) {
      feed_sets.resize(extra_times.size());
      extra_times = time_shape_changes(process, feed_sets);
    } else {
      extra_times.erase(extra_times.begin());  // That was the session's first run.
    }
  };
  if (!with_session_reopened(setup, model, config, {}, replay)) return std::nullopt;
  return std::max(0.0, observation::summarize_latency(extra_times, 0).median);
}

}  // namespace ortdiag::engines
