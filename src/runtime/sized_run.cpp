#include "sized_run.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include "executing_provider.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/timeline/profile_events.hpp"

namespace ortdiag::runtime {
namespace {

using timeline::Copy;
using timeline::CopyKind;
using timeline::Step;
using timeline::StepKind;

class Assembler {
 public:
  Assembler(const placement::Placement& placement, const HostEnds& ends)
      : placement_(placement), ends_(ends) {
    // Memcpy nodes are listed even if they are in a branch that was not taken.
    for (graph::NodeId id = 0; id < placement.nodes.size(); ++id) {
      const graph::Node& node = placement.graph().node(id);
      if (placement::is_memcpy(node.op)) site(memcpy_site(id));
    }
  }

  void add_profiled(const ProfiledNode& node) {
    const placement::PlacedNode& placed = placement_.nodes[node.id];
    const bool holds_others = placement_.graph().node(node.id).has_subgraphs();
    if (holds_others) control_flow_.push_back(&node);
    // A subgraph's nodes are steps of their own, and what is left between them counts as idle.
    const StepKind kind =
        !placed.on_cuda() ? StepKind::CpuNode
                          : (placed.carries_non_tensors ? StepKind::Detour : StepKind::CudaNode);
    sized_run_.run.steps.push_back(
        {kind, node.id, std::nullopt, node.begin, holds_others ? node.begin : node.end, true});
    sized_run_.sizes.push_back(node.size);
  }

  void add_recorded(Step step, const timeline::StepSize& size,
                    const std::optional<SeenCopy>& seen) {
    while (!control_flow_.empty() && control_flow_.back()->end < step.begin)
      control_flow_.pop_back();
    const bool has_own_node = step.node.has_value();
    if (!has_own_node && step.kind != StepKind::Detour && !control_flow_.empty()) {
      step.node = control_flow_.back()->id;
      const bool is_ours = placement_.nodes[control_flow_.back()->id].carries_non_tensors;
      if (is_ours && step.kind != StepKind::Wait) step.kind = StepKind::Detour;
    }
    if (seen && step.kind == StepKind::Copy) {
      step.copy = site(has_own_node && step.node ? memcpy_site(*step.node)
                                                 : unowned_site(*seen, step.node));
      Copy& copy = sized_run_.copies[*step.copy];
      copy.bytes = std::max(copy.bytes.value_or(0), seen->bytes);
      copy.total_bytes += seen->bytes;
      ++copy.count;
    }
    sized_run_.run.steps.push_back(step);
    sized_run_.sizes.push_back(size);
  }

  timeline::SizedRun finish(const timeline::Run& run) && {
    sized_run_.run.begin = run.begin;
    sized_run_.run.end = run.end;
    return std::move(sized_run_);
  }

 private:
  Copy memcpy_site(graph::NodeId id) const {
    const graph::Node& node = placement_.graph().node(id);
    return {graph::user_name(placement::copied_tensor(node)), CopyKind::Internal,
            node.op.is("MemcpyFromHost"), id};
  }

  Copy unowned_site(const SeenCopy& seen, std::optional<graph::NodeId> control_flow) const {
    const auto& ends = seen.to_device ? ends_.inputs : ends_.outputs;
    if (const auto end = ends.find(seen.host_address); !control_flow && end != ends.end()) {
      return {end->second, seen.to_device ? CopyKind::Input : CopyKind::Output, seen.to_device};
    }
    return {seen.tensor ? std::optional(graph::user_name(*seen.tensor)) : std::nullopt,
            CopyKind::Implicit, seen.to_device, control_flow};
  }

  size_t site(const Copy& copy) {
    const auto [entry, is_new] = sites_.try_emplace(
        {copy.tensor, copy.kind, copy.to_device, copy.node}, sized_run_.copies.size());
    if (is_new) sized_run_.copies.push_back(copy);
    return entry->second;
  }

  const placement::Placement& placement_;
  const HostEnds& ends_;
  timeline::SizedRun sized_run_;
  std::vector<const ProfiledNode*> control_flow_;  // Those that have begun, innermost last.
  std::map<std::tuple<std::optional<std::string>, CopyKind, bool, std::optional<graph::NodeId>>,
           size_t>
      sites_;
};

}  // namespace

std::vector<ProfiledNode> read_profile(const std::filesystem::path& file,
                                       timeline::Nanoseconds origin,
                                       const placement::Placement& placement,
                                       const timeline::Run& run) {
  const graph::Graph& graph = placement.graph();
  const timeline::ProfileEvents events = timeline::read_events(file, [&](const std::string& name) {
    const std::optional<graph::NodeId> id = node_id(name);
    return id ? std::optional(timeline::KnownNode{&graph, &graph.node(*id)}) : std::nullopt;
  });
  if (events.is_truncated)
    throw EnvironmentError("ONNX Runtime's profile was cut short; free some space in " +
                           file.parent_path().string());

  std::vector<ProfiledNode> nodes;
  for (const timeline::NodeEvent& event : events.nodes) {
    const timeline::NodeSite& site = events.sites[event.site];
    const std::optional<graph::NodeId> id = node_id(site.name);
    if (!id) continue;
    const placement::PlacedNode& placed = placement.nodes[*id];
    if (placed.on_cuda() && !placed.carries_non_tensors && !graph.node(*id).has_subgraphs())
      continue;
    const timeline::Nanoseconds begin = origin + 1000 * std::llround(event.begin);
    // Times are cut to whole microseconds, so the middle of the last one is the best guess at the
    // end.
    const timeline::Nanoseconds end = begin + 1000 * std::llround(event.duration) + 500;
    if (end >= run.begin) nodes.push_back({*id, begin, end, {event.work, site.input, site.output}});
  }
  std::ranges::stable_sort(
      nodes, {}, [](const ProfiledNode& node) { return std::pair(node.begin, -node.end); });
  return nodes;
}

timeline::SizedRun assemble_sized_run(const placement::Placement& placement,
                                      const Recording& recording,
                                      std::span<const ProfiledNode> profiled,
                                      const HostEnds& ends) {
  Assembler assembler(placement, ends);
  // The profiler cuts times to whole microseconds, so a node can seem to begin before the step
  // ahead of it.
  const auto surely_begun = [](const ProfiledNode& node) {
    return node.begin + std::min<timeline::Nanoseconds>(1000, (node.end - node.begin) / 2);
  };
  auto next = profiled.begin();
  for (size_t i = 0; i < recording.run.steps.size(); ++i) {
    const Step& step = recording.run.steps[i];
    while (next != profiled.end() && surely_begun(*next) <= step.begin)
      assembler.add_profiled(*next++);
    assembler.add_recorded(step, recording.sizes[i], recording.copies[i]);
  }
  while (next != profiled.end()) assembler.add_profiled(*next++);
  return std::move(assembler).finish(recording.run);
}

}  // namespace ortdiag::runtime
