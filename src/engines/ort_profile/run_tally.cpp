#include "run_tally.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ortdiag/core/byte_count.hpp"

namespace ortdiag::engines {

using timeline::CopyKind;
using timeline::StepKind;

timeline::Nanoseconds time_in(const ProfiledRun& run, double microseconds) {
  // Eleven days, which keeps sums of times within 64 bits.
  constexpr double kLongest = 1e12;
  return std::llround(std::clamp(microseconds - run.begin, -kLongest, kLongest) * 1e3);
}

std::optional<Note> keep_first_spans(timeline::Run& run) {
  constexpr size_t kMostSpans = 100'000;
  if (std::max(run.steps.size(), run.activities.size()) <= kMostSpans) return std::nullopt;
  if (run.steps.size() > kMostSpans) run.steps.resize(kMostSpans);
  std::erase_if(run.activities, [](const backend::Activity& activity) {
    return activity.region.value_or(0) >= kMostSpans;
  });
  if (run.activities.size() > kMostSpans) run.activities.resize(kMostSpans);
  return fmt::format("The trace and the page show only a run's first {} events.", kMostSpans);
}

RunTally::RunTally(const Profile& profile, const ProfiledModel& model, timeline::TimeBasis basis,
                   std::span<const timeline::Copy> expected)
    : profile_(profile), model_(model), basis_(basis), nodes_(profile.nodes.size()) {
  const graph::Graph& graph = model.placed.placement.graph();
  for (graph::NodeId id = 0; id < graph.nodes().size(); ++id) {
    const graph::Node& node = graph.node(id);
    if (!placement::is_memcpy(node.op)) continue;
    const std::string tensor = graph::user_name(placement::copied_tensor(node));
    memcpy_sites_[id] = copies_.size();
    copies_.push_back({.tensor = tensor.empty() ? std::nullopt : std::optional(tensor),
                       .to_device = node.op.is("MemcpyFromHost"),
                       .node = id});
  }
  for (const timeline::Copy& copy : expected) {
    if (copy.kind != CopyKind::Internal)
      expected_[{{copy.node, copy.to_device}, copy.bytes}].push_back(copy);
  }
  sum_ = timeline::break_down({}, graph.nodes().size(), copies_.size(), basis);
}

timeline::Step RunTally::step_of(size_t profiled_node) const {
  const graph::NodeId id = model_.ids[profiled_node];
  const bool on_cuda = model_.placed.placement.nodes[id].on_cuda();
  timeline::Step step{.kind = on_cuda ? StepKind::CudaNode : StepKind::CpuNode,
                      .node = id,
                      .seen_by_profiler = true};
  if (const auto site = memcpy_sites_.find(id); site != memcpy_sites_.end()) {
    step.kind = StepKind::Copy;
    step.copy = site->second;
  }
  return step;
}

timeline::Run RunTally::steps_of(const ProfiledRun& run) const {
  timeline::Run result{.end = time_in(run, run.begin + run.duration)};
  result.steps.reserve(run.calls.size());
  for (const NodeCall& call : run.calls) {
    const timeline::NodeEvent& event = profile_.events.nodes[call.event];
    timeline::Step& step = result.steps.emplace_back(step_of(call.node));
    step.begin = time_in(run, event.begin);
    step.end = time_in(run, event.begin + event.duration);
  }
  return result;
}

// Tensors of one size are told apart by their turn within the run.
size_t RunTally::site_of(const Route& route, size_t bytes, std::map<const void*, size_t>& turns) {
  const auto [node, to_device] = route;
  auto alike = expected_.find({route, bytes});
  if (alike == expected_.end()) alike = expected_.find({route, std::nullopt});
  std::optional<std::string> tensor;
  if (alike != expected_.end()) {
    const size_t turn = turns[&alike->second]++;
    tensor = alike->second[turn % alike->second.size()].tensor;
  }
  const auto [site, is_new] = transfer_sites_.try_emplace({route, tensor}, copies_.size());
  if (is_new) {
    const CopyKind end = to_device ? CopyKind::Input : CopyKind::Output;
    copies_.push_back({tensor, node ? CopyKind::Implicit : end, to_device, node});
    sum_.by_copy.push_back(0);
  }
  return site->second;
}

void RunTally::count_copy(size_t site, std::optional<size_t> bytes) {
  timeline::Copy& copy = copies_[site];
  ++copy.count;
  copy.bytes = std::max(copy.bytes, bytes);
  copy.total_bytes = capped_bytes(static_cast<double>(copy.total_bytes + bytes.value_or(0)));
}

void RunTally::add(const ProfiledRun& run, timeline::Run& steps) {
  for (size_t i = 0; i < run.calls.size(); ++i) {
    const timeline::NodeEvent& event = profile_.events.nodes[run.calls[i].event];
    NodeSum& node = nodes_[run.calls[i].node];
    node.calls += 1;
    node.work.flops += event.work.flops;
    node.work.bytes += event.work.bytes;
    if (const auto site = steps.steps[i].copy) count_copy(*site, capped_bytes(event.output_bytes));
  }

  std::map<const void*, size_t> turns;
  for (backend::Activity& activity : steps.activities) {
    const timeline::Step owner = activity.region ? steps.steps[*activity.region] : timeline::Step();
    if (!activity.is_transfer() || owner.kind == StepKind::Copy) continue;
    const bool uploads = activity.kind == backend::ActivityKind::Upload;
    const size_t site = site_of({owner.node, uploads}, activity.bytes, turns);
    count_copy(site, activity.bytes > 0 ? std::optional(activity.bytes) : std::nullopt);
    const backend::ApiCall call =
        activity.call.value_or(backend::ApiCall{activity.begin, activity.end});
    activity.region = steps.steps.size();
    steps.steps.push_back({StepKind::Copy, owner.node, site, call.begin, call.end, true});
  }
  timeline::add_run(sum_, steps, basis_, 1);
  runs_ += 1;
}

timeline::SizedRun RunTally::sized_run() const {
  const auto mean = [&](double sum) { return std::ceil(sum / runs_); };
  timeline::SizedRun sized_run{.copies = copies_};
  for (timeline::Copy& copy : sized_run.copies) {
    copy.count = static_cast<int64_t>(mean(static_cast<double>(copy.count)));
    copy.total_bytes = static_cast<size_t>(mean(static_cast<double>(copy.total_bytes)));
  }
  for (uint32_t i = 0; i < nodes_.size(); ++i) {
    const NodeSum& node = nodes_[i];
    if (node.calls == 0) continue;
    const double calls = mean(node.calls);
    const double all_calls = runs_ * calls;
    sized_run.run.steps.push_back(step_of(i));
    sized_run.sizes.push_back({.work = {node.work.flops / all_calls, node.work.bytes / all_calls},
                               .first_input = profile_.nodes[i].input,
                               .first_output = profile_.nodes[i].output,
                               .repeats = static_cast<int64_t>(calls)});
  }
  return sized_run;
}

timeline::Breakdown RunTally::time() const {
  timeline::Breakdown mean = sum_;
  for (double* time : {&mean.total, &mean.cuda_nodes, &mean.cpu_nodes, &mean.copies,
                       &mean.unattributed, &mean.idle, &mean.launches, &mean.short_launches})
    *time /= runs_;
  for (double& time : mean.by_node) time /= runs_;
  for (double& time : mean.by_copy) time /= runs_;
  for (auto& kernels : mean.kernels_by_node) {
    for (double& time : kernels | std::views::values) time /= runs_;
  }
  return mean;
}

}  // namespace ortdiag::engines
