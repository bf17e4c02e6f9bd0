// The nodes, copies and times are always the profile's. A model only adds to them.
#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/timeline/trace_check.hpp"
#include "run_shapes.hpp"
#include "run_tally.hpp"

namespace ortdiag::engines {
namespace {

using backend::ActivityKind;
using timeline::TimeBasis;

// The indices of the kernel events of each run.
std::vector<std::vector<uint32_t>> kernels_by_run(const Profile& profile) {
  std::vector<std::vector<uint32_t>> kernels(profile.runs.size());
  for (uint32_t i = 0; i < profile.events.kernels.size(); ++i) {
    const double issued = profile.events.kernels[i].issued;
    const std::optional<size_t> index = profile.run_before(issued);
    if (!index) continue;
    // A run can return before its kernels start, but what follows it may be a failed run's.
    const ProfiledRun& run = profile.runs[*index];
    if (profile.events_outside_runs == 0 || issued <= run.begin + run.duration)
      kernels[*index].push_back(i);
  }
  return kernels;
}

ActivityKind kind_of_kernel_event(const std::string& name) {
  if (name == "MemcpyHostToDevice") return ActivityKind::Upload;
  return name == "MemcpyDeviceToHost" ? ActivityKind::Download : ActivityKind::Kernel;
}

// The GPU's clock can be far off the host's, and its work can outlast the call.
void make_room_for_kernels(timeline::Run& run) {
  if (run.activities.empty()) return;
  std::ranges::stable_sort(run.activities, {}, &backend::Activity::begin);
  timeline::align_gpu_clock({&run, 1});
  const timeline::Nanoseconds first = run.activities.front().begin;
  const timeline::Nanoseconds shift = first < 0 || first > run.end ? -first : 0;
  for (backend::Activity& activity : run.activities) {
    activity.begin += shift;
    activity.end += shift;
    run.end = std::max(run.end, activity.end);
  }
}

void add_kernels(const Profile& profile, const ProfiledRun& run, std::span<const uint32_t> kernels,
                 timeline::Run& steps) {
  if (kernels.empty()) return;
  std::unordered_map<std::string_view, std::vector<size_t>> steps_by_name;
  for (size_t i = 0; i < run.calls.size(); ++i) {
    const ProfiledNode& node = profile.nodes[run.calls[i].node];
    if (!node.on_cpu()) steps_by_name[node.name].push_back(i);
  }
  for (const uint32_t index : kernels) {
    const timeline::KernelEvent& event = profile.events.kernels[index];
    const std::string& name = profile.events.texts[event.name];
    backend::Activity activity{kind_of_kernel_event(name), name, time_in(run, event.begin),
                               time_in(run, event.begin + event.duration)};
    const std::vector<size_t>& calls = steps_by_name[profile.events.texts[event.node_name]];
    if (!calls.empty()) {
      const auto after = std::ranges::upper_bound(calls, time_in(run, event.issued), {},
                                                  [&](size_t i) { return steps.steps[i].begin; });
      activity.region = after == calls.begin() ? *after : *(after - 1);
    }
    steps.activities.push_back(std::move(activity));
  }
  make_room_for_kernels(steps);
}

observation::OutsideNodes time_outside_nodes(const Profile& profile, std::span<const size_t> runs) {
  observation::OutsideNodes mean;
  for (const size_t index : runs) {
    const ProfiledRun& run = profile.runs[index];
    if (run.calls.empty()) continue;
    double last_end = run.begin;
    for (const NodeCall& call : run.calls) {
      const timeline::NodeEvent& event = profile.events.nodes[call.event];
      last_end = std::max(last_end, event.begin + event.duration);
    }
    mean.before += (profile.events.nodes[run.calls.front().event].begin - run.begin) /
                   static_cast<double>(runs.size());
    mean.after +=
        std::max(run.begin + run.duration - last_end, 0.0) / static_cast<double>(runs.size());
  }
  return mean;
}

observation::Timing timing_from_profile(const Profile& profile, std::span<const size_t> runs,
                                        TimeBasis basis, const timeline::Breakdown& time) {
  std::vector<double> samples;
  for (const size_t run : runs) {
    if (run > 0) samples.push_back(profile.runs[run].duration);
  }
  const auto latency = observation::summarize_latency(samples, profile.runs[0].duration);
  std::string method = "by ONNX Runtime's profiler";
  if (basis == TimeBasis::LaunchOnly) method += ", on the host only";
  return {
      .source = {"onnxruntime", basis, method},
      .latency = latency,
      .cut_short = profile.events.is_truncated || profile.events_outside_runs > 0,
      .split = time,
      .traced_runs = std::max(latency.runs, 1),
      .tracer = basis == TimeBasis::Gpu ? backend::TraceSource::Cupti : backend::TraceSource::None,
      .launches = time.launches,
      .outside_nodes = time_outside_nodes(profile, runs)};
}

Notes notes_on_profile(const Profile& profile, const Observation& seen) {
  Notes notes;
  const std::string runs = counted(std::ssize(profile.runs), "complete run");
  if (profile.events.is_truncated) {
    notes.push_back(Note::warning(fmt::format(
        "the file is cut short, as after a crash. This report stands on its {}.", runs)));
  } else if (profile.events_outside_runs > 0) {
    notes.push_back(Note::warning(fmt::format(
        "some runs are not whole, as when one fails or the profiler reaches its limit of a million "
        "events. This report stands on its {}, and leaves out {}.",
        runs, counted(static_cast<int64_t>(profile.events_outside_runs), "event"))));
  }
  if (profile.runs.size() == 1) {
    notes.push_back(Note::warning(
        "the profile has only a first run, which includes one-time work such as cuDNN's planning. "
        "Profile ten or more."));
  }
  if (seen.basis() == TimeBasis::LaunchOnly) {
    notes.push_back(Note::warning(
        "the profile has no kernel events, so a CUDA node's time is its launch time, not its time "
        "on the GPU. The GPU's work shows as waiting, in the next MemcpyToHost or at the end of "
        "the run, so a copy's time overstates what removing it saves."));
  }
  if (profile.has_parallel_nodes)
    notes.push_back({"Nodes ran on several threads at once. Each instant counts for one of them."});
  return notes;
}

std::optional<Note> note_on_match(const ProfiledModel& model) {
  const PlacedModel& placed = model.placed;
  if (!placed.differences) return std::nullopt;
  const observation::Differences& differences = *placed.differences;
  if (!model.is_cpu_session) {
    if (!differences.empty()) return std::nullopt;
    return fmt::format(
        "The profile agrees with the placement predicted for ONNX Runtime {} at level {}.",
        placed.placement.release->name(), placed.level);
  }
  // The CPU fuses other nodes than CUDA does, so only a gross difference tells.
  const bool is_another = differences.unexpected.size() > model.ids.size() / 2 ||
                          std::ssize(differences.missing) > differences.predicted_nodes / 2;
  if (!is_another) return std::nullopt;
  return Note::warning(
      "most of the profile's nodes are not this model's. Is it the one that was profiled?");
}

Observation observe_profile(const Profile& profile, ProfiledModel model) {
  TimeBasis basis = profile.events.kernels.empty() ? TimeBasis::LaunchOnly : TimeBasis::Gpu;
  if (model.is_cpu_session) basis = TimeBasis::Cpu;
  RunsByShape by_shape = group_by_shape(profile);
  const std::vector<size_t>& runs = by_shape.counted;
  const std::vector<std::vector<uint32_t>> kernels = kernels_by_run(profile);

  Observation seen;
  RunTally tally(profile, model, basis);
  for (const size_t index : runs) {
    timeline::Run steps = tally.steps_of(profile.runs[index]);
    add_kernels(profile, profile.runs[index], kernels[index], steps);
    tally.add(profile.runs[index], steps);
    if (index == runs[runs.size() / 2]) seen.typical_run = std::move(steps);
  }
  seen.sized_run = tally.sized_run();
  seen.timing = timing_from_profile(profile, runs, basis, seen.measured.emplace(tally.time()));
  seen.timing->shape_groups = std::move(by_shape.groups);
  seen.replanning = measure_replanning(profile, runs);
  seen.notes = notes_on_profile(profile, seen);
  if (by_shape.note) seen.notes.push_back(std::move(*by_shape.note));
  if (auto note = keep_first_spans(seen.typical_run)) seen.notes.push_back(std::move(*note));
  if (auto note = note_on_match(model)) seen.notes.push_back(std::move(*note));
  seen.model = std::make_shared<PlacedModel>(std::move(model.placed));
  return seen;
}

}  // namespace

Observation read_ort_profile(const std::filesystem::path& file, const graph::Model* model,
                             const SessionConfig& config, const Progress& progress) {
  progress("reading the profile");
  const Profile profile = read_profile(file);
  if (profile.nodes.empty()) {
    throw InputError(file.string() +
                     " holds runs but no node's event; if a CUDA graph replayed them, profile with "
                     "enable_cuda_graph off");
  }
  std::optional<PlacedModel> predicted;
  if (model) {
    predicted = place_model(*model, config, runtime::Purpose::Read, progress);
    // The others are about the prediction's details, which the profile overrules.
    std::erase_if(predicted->notes, std::not_fn(&Note::is_warning));
  }
  const PlacedModel* known = predicted ? &*predicted : nullptr;
  return observe_profile(profile, place_as_profiled(profile, known));
}

}  // namespace ortdiag::engines
