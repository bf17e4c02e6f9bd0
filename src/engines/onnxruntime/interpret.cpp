#include "interpret.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "../estimate/predicted_run.hpp"
#include "../running.hpp"
#include "attribution.hpp"
#include "ortdiag/timeline/trace_check.hpp"
#include "profiler_cost.hpp"

namespace ortdiag::engines {
namespace {

using timeline::Run;

// If the profiler reached its limit before the steady runs, its last whole run stands in.
std::vector<Run> steady_runs(const Profile& profile, const RunTally& tally) {
  std::vector<Run> runs;
  const size_t first = std::min(ProfiledRuns::kFirstSteady, profile.runs.size() - 1);
  for (size_t number = first; number < profile.runs.size(); ++number)
    runs.emplace_back(tally.steps_of(profile.runs[number])).number = number;
  return runs;
}

// Leaves the runs that can be believed, or takes the activities from all and says why.
std::optional<std::string> find_trace_fault(const ProfiledRuns& profiled, std::vector<Run>& runs) {
  if (runs.front().number < ProfiledRuns::kFirstSteady)
    return "ONNX Runtime's profiler reached its limit of a million events";
  const runner::TraceResult& traced = profiled.traced;
  attribute(traced, profiled.profile, runs);

  // The profile does not tell which nodes launch something, so no size here claims that.
  timeline::SizedRun usual{.run = {.steps = runs.back().steps}};
  usual.sizes.resize(usual.run.steps.size());
  if (auto fault = timeline::keep_sound_runs(runs, usual, traced.gpu.dropped)) return fault;

  // Every run on CUDA at least waits for its stream.
  const bool uses_cuda = !std::ranges::all_of(profiled.profile.nodes, &ProfiledNode::on_cpu);
  const auto is_own = [&](const backend::Activity& activity) {
    return activity.call && activity.call->thread == traced.thread;
  };
  if (!uses_cuda || std::ranges::any_of(runs.front().activities, is_own)) return std::nullopt;
  for (Run& run : runs) run.activities.clear();
  return "it has no record from the thread that ran the nodes";
}

// Without CUPTI, only the copies that have a Memcpy node are seen.
void add_expected_copies(timeline::SizedRun& sized_run, std::span<const timeline::Copy> expected) {
  for (const timeline::Copy& copy : expected) {
    if (copy.kind == timeline::CopyKind::Internal || copy.count == 0) continue;
    const auto place = copy.kind == timeline::CopyKind::Input ? 0 : std::ssize(sized_run.sizes);
    const auto bytes = static_cast<double>(copy.bytes.value_or(0));
    sized_run.run.steps.insert(sized_run.run.steps.begin() + place,
                               {timeline::StepKind::Copy, copy.node, sized_run.copies.size()});
    sized_run.sizes.insert(sized_run.sizes.begin() + place,
                           {.work = {.bytes = bytes}, .repeats = copy.count});
    sized_run.copies.push_back(copy);
  }
}

}  // namespace

Observation interpret_runs(const ProfiledRuns& profiled, ProfiledModel model,
                           observation::Timing timing,
                           const std::shared_ptr<const observation::Prediction>& prediction,
                           const timeline::Gpu& card) {
  const Profile& profile = profiled.profile;
  const graph::Graph& graph = model.placed.placement.graph();
  std::vector<timeline::Copy> expected;
  if (model.placed.has_edges)
    expected = predict_sized_run(model.placed.placement, prediction->shapes,
                                 timing.io_on_host.value_or(true))
                   .copies;
  RunTally tally(profile, model, timeline::TimeBasis::Gpu, expected);
  std::vector<Run> runs = steady_runs(profile, tally);
  const bool has_cupti = profiled.why_no_cupti.empty();
  if (has_cupti) timing.untrusted_trace = find_trace_fault(profiled, runs);
  const bool has_trace = has_cupti && !timing.untrusted_trace;
  runs = middle_half(std::move(runs));

  Observation seen{.card = card, .prediction = prediction};
  Run& typical = runs[runs.size() / 2];
  if (has_trace) seen.efforts = count_efforts(typical, graph.nodes().size());
  seen.planning =
      planning_by_node(tally.steps_of(profile.runs.front()), typical, graph, timing.latency);
  for (Run& run : runs) {
    shorten_cpu_nodes(run, timing.latency.median);
    tally.add(profile.runs[run.number], run);
  }
  seen.typical_run = std::move(typical);
  seen.sized_run = tally.sized_run();

  timeline::Breakdown time = tally.time();
  timing.traced_runs = static_cast<int>(runs.size());
  timing.tracer = has_cupti ? backend::TraceSource::Cupti : backend::TraceSource::None;
  timing.dropped_records = profiled.traced.gpu.dropped;
  if (has_trace) {
    timing.profiler_overhead = remove_profiler_overhead(time, timing.latency.median);
    timing.split = time;
    timing.launches = time.launches;
    seen.measured = std::move(time);
  } else {
    timing.split = {.total = timing.latency.median, .unattributed = timing.latency.median};
    add_expected_copies(seen.sized_run, expected);
    timeline::add_read_backs(seen.sized_run, graph, prediction->kernels);
    seen.estimated =
        timeline::estimate(graph, seen.sized_run, prediction->kernels, time.by_node, card).time;
  }

  seen.notes = notes_on_timing(timing, "Try fewer --runs.");
  if (!has_cupti) {
    seen.notes.push_back(Note::warning(fmt::format(
        "the latency and the placement are measured, but the GPU's other times are estimates: {}.",
        profiled.why_no_cupti)));
  }
  if (auto note = keep_first_spans(seen.typical_run)) seen.notes.push_back(std::move(*note));
  seen.timing = std::move(timing);
  seen.model = std::make_shared<PlacedModel>(std::move(model.placed));
  return seen;
}

}  // namespace ortdiag::engines
