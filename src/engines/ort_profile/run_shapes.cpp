#include "run_shapes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "ortdiag/core/text.hpp"

namespace ortdiag::engines {
namespace {

// Indices into ProfileEvents::texts, in the order of the calls.
using RunShapes = std::vector<uint32_t>;

bool is_cuda_convolution(const ProfiledNode& node) {
  return !node.on_cpu() && Operation{.type = node.op_type}.is(Trait::Convolution);
}

// A loop's iterations and a branch's nodes depend on the data, so only the main graph's nodes
// count.
RunShapes shapes_of(const Profile& profile, const ProfiledRun& run) {
  RunShapes shapes;
  for (const NodeCall& call : run.calls) {
    const uint32_t shape = profile.events.nodes[call.event].input_shape;
    if (shape != timeline::kNoShape && !profile.nodes[call.node].parent) shapes.push_back(shape);
  }
  return shapes;
}

double middle_of(std::vector<double> values) {
  return observation::summarize_latency(std::move(values), 0).median;
}

std::string groups_in_words(const std::vector<observation::ShapeGroup>& groups) {
  std::vector<std::string> parts;
  parts.reserve(groups.size());
  for (const observation::ShapeGroup& group : groups)
    parts.push_back(fmt::format("{} ({}, median {})", group.shape, counted(group.runs, "run"),
                                format_time(group.median)));
  return listed(parts, 4);
}

struct ConvolutionCalls {
  RunShapes shapes;
  double time = 0;
};

ConvolutionCalls convolutions_of(const Profile& profile, const ProfiledRun& run,
                                 const std::vector<bool>& is_convolution) {
  ConvolutionCalls calls;
  for (const NodeCall& call : run.calls) {
    if (!is_convolution[call.node]) continue;
    const timeline::NodeEvent& event = profile.events.nodes[call.event];
    calls.shapes.push_back(event.input_shape);
    calls.time += event.duration;
  }
  return calls;
}

}  // namespace

RunsByShape group_by_shape(const Profile& profile) {
  // The first run includes one-time work, so it counts only if there is no other.
  const size_t first = profile.runs.size() > 1 ? 1 : 0;
  RunsByShape result{std::vector<size_t>(profile.runs.size() - first)};
  std::iota(result.counted.begin(), result.counted.end(), first);
  std::map<RunShapes, std::vector<size_t>> by_shapes;
  for (const size_t run : result.counted)
    by_shapes[shapes_of(profile, profile.runs[run])].push_back(run);

  if (by_shapes.size() > 1) {
    const RunShapes& least = by_shapes.begin()->first;
    const size_t telling =
        std::ranges::mismatch(least, by_shapes.rbegin()->first).in1 - least.begin();
    std::vector<std::pair<RunShapes, std::vector<size_t>>> sorted(by_shapes.begin(),
                                                                  by_shapes.end());
    std::ranges::stable_sort(sorted, std::greater(),
                             [](const auto& group) { return group.second.size(); });
    constexpr size_t kMostListed = 100;
    for (const auto& [shapes, runs] :
         std::span(sorted).first(std::min(sorted.size(), kMostListed))) {
      std::vector<double> durations;
      for (const size_t run : runs) durations.push_back(profile.runs[run].duration);
      const std::string shape =
          telling < shapes.size() ? profile.events.texts[shapes[telling]] : "another shape";
      result.groups.push_back({shape, std::ssize(runs), middle_of(durations)});
    }
    // A decoder has another shape at every step, and one step would say less than their mean.
    const std::vector<size_t>& most_frequent = sorted.front().second;
    constexpr size_t kSmallestShare = 10;
    const bool stands_out =
        most_frequent.size() > 1 && most_frequent.size() * kSmallestShare >= result.counted.size();
    if (stands_out) result.counted = most_frequent;
    result.note = fmt::format("The runs have {} different shapes: {}. The figures here are {}.",
                              sorted.size(), groups_in_words(result.groups),
                              stands_out ? "those of the first" : "over all of them");
  }
  std::ranges::stable_sort(result.counted, {},
                           [&](size_t run) { return profile.runs[run].duration; });
  return result;
}

std::optional<observation::Replanning> measure_replanning(const Profile& profile,
                                                          std::span<const size_t> counted) {
  std::vector<bool> is_convolution;
  is_convolution.reserve(profile.nodes.size());
  for (const ProfiledNode& node : profile.nodes)
    is_convolution.push_back(is_cuda_convolution(node));

  std::vector<bool> has_changed(profile.runs.size());
  std::vector<double> times(profile.runs.size());
  std::vector<double> steady_times;
  ConvolutionCalls before;
  for (size_t run = 0; run < profile.runs.size(); ++run) {
    ConvolutionCalls calls = convolutions_of(profile, profile.runs[run], is_convolution);
    times[run] = calls.time;
    has_changed[run] = run > 0 && calls.shapes != before.shapes;
    if (run > 0 && !has_changed[run]) steady_times.push_back(calls.time);
    before = std::move(calls);
  }
  // On the host a convolution that is only launched takes no longer than this, whatever its size.
  constexpr double kLongestLaunch = 100;
  const double steady = steady_times.empty()
                            ? kLongestLaunch * static_cast<double>(before.shapes.size())
                            : middle_of(steady_times);
  const auto excess = [&](size_t run) {
    return has_changed[run] && times[run] > 2 * steady ? times[run] - steady : 0;
  };

  observation::Replanning replanning{.runs = std::ssize(profile.runs) - 1};
  for (size_t run = 0; run < profile.runs.size(); ++run) {
    replanning.changes += excess(run) > 0 ? 1 : 0;
    replanning.per_change += excess(run);
  }
  if (replanning.changes == 0) return std::nullopt;
  replanning.per_change /= static_cast<double>(replanning.changes);
  for (const size_t run : counted)
    replanning.per_counted_run += excess(run) / static_cast<double>(counted.size());
  return replanning;
}

}  // namespace ortdiag::engines
