#include "ortdiag/timeline/timeline.hpp"

#include <algorithm>
#include <map>
#include <span>

namespace ortdiag::timeline {
namespace {

// ONNX Runtime's profiler counts whole microseconds, so it can report none at all.
double weight(const Step& step) {
  return static_cast<double>(std::max<Nanoseconds>(step.end - step.begin, 500));
}

void share_gap(std::vector<Step>& steps, std::span<const Step* const> sized_steps,
               Nanoseconds begin, Nanoseconds end) {
  double total = 0;
  for (const Step* step : sized_steps) total += weight(*step);
  // A gap much longer than its nodes took holds something else too, such as the start of the run.
  const double scale = std::min(static_cast<double>(end - begin) / total, 2.0);
  double offset = 0;
  for (const Step* step : sized_steps) {
    Step& placed = steps.emplace_back(*step);
    placed.begin = begin + static_cast<Nanoseconds>(offset);
    offset += weight(*step) * scale;
    placed.end = begin + static_cast<Nanoseconds>(offset);
  }
}

}  // namespace

std::vector<NodeTotals> total_by_node(const SizedRun& sized_run, const graph::Graph& graph) {
  std::vector<NodeTotals> totals(graph.nodes().size());
  for (size_t i = 0; i < sized_run.run.steps.size(); ++i) {
    const Step& step = sized_run.run.steps[i];
    // The provider's steps on behalf of control flow are not calls of it.
    if (!step.node || (graph.node(*step.node).has_subgraphs() && !step.seen_by_profiler)) continue;
    NodeTotals& node = totals[*step.node];
    const StepSize& size = sized_run.sizes[i];
    if (node.calls == 0) node.output = size.first_output;
    node.calls += size.repeats;
    node.work.flops += size.work.flops * static_cast<double>(size.repeats);
    node.work.bytes += size.work.bytes * static_cast<double>(size.repeats);
    node.is_work_known = node.is_work_known && size.is_known;
    node.routines.library_calls.insert(size.routines.library_calls.begin(),
                                       size.routines.library_calls.end());
    node.routines.has_own_kernel = node.routines.has_own_kernel || size.routines.has_own_kernel;
  }
  for (NodeId id = 0; id < totals.size(); ++id) {
    if (const std::optional<NodeId> parent = graph.node(id).parent)
      totals[id].is_count_known =
          totals[*parent].is_count_known && !std::ranges::binary_search(sized_run.guessed, *parent);
  }
  return totals;
}

bool is_count_known(const SizedRun& sized_run, const std::vector<NodeTotals>& totals,
                    const Copy& copy) {
  return !copy.node || (totals[*copy.node].is_count_known &&
                        !std::ranges::binary_search(sized_run.guessed, *copy.node));
}

std::optional<NodeId> repeating_loop(const graph::Graph& graph, const Copy& copy) {
  if (!copy.node) return std::nullopt;
  const graph::Node& maker = graph.node(*copy.node);
  return maker.has_subgraphs() && !maker.op.is("If") ? copy.node : graph.enclosing_loop(*copy.node);
}

void add_read_backs(SizedRun& sized_run, const graph::Graph& graph,
                    std::span<const placement::KernelUse> kernels) {
  std::map<NodeId, placement::Effort> efforts;
  for (size_t i = 0; i < sized_run.run.steps.size(); ++i) {
    const Step& step = sized_run.run.steps[i];
    if (step.node && step.kind != StepKind::Copy && kernels[*step.node].effort.downloads > 0)
      efforts[*step.node].add(kernels[*step.node].effort, sized_run.sizes[i].repeats);
  }
  for (const auto& [id, effort] : efforts) {
    // Each is a count, but for the status of every matrix that Inverse reads.
    const auto bytes =
        graph.node(id).op.type == "Inverse" ? std::nullopt : std::optional(sizeof(int32_t));
    sized_run.copies.push_back({std::nullopt, CopyKind::Implicit, false, id, bytes,
                                bytes.value_or(0) * effort.downloads, effort.downloads});
  }
}

bool is_read_back(const graph::Graph& graph, const Copy& copy) {
  return copy.kind == CopyKind::Implicit && !copy.to_device && copy.node &&
         graph.node(*copy.node).op.is(Trait::ReadsBack);
}

bool is_kernel_argument(const graph::Graph& graph, const Copy& copy) {
  return copy.kind == CopyKind::Implicit && copy.to_device && copy.node &&
         !graph.node(*copy.node).has_subgraphs();
}

void add_cpu_nodes(Run& run, const SizedRun& sized_run) {
  std::vector<Step> steps;
  std::vector<size_t> new_index;
  auto sized_step = sized_run.run.steps.begin();
  Nanoseconds gap_begin = run.begin;
  const auto fill_gap_until = [&](Nanoseconds gap_end) {
    std::vector<const Step*> in_gap;
    for (; sized_step != sized_run.run.steps.end() && sized_step->seen_by_profiler; ++sized_step)
      in_gap.push_back(&*sized_step);
    if (!in_gap.empty()) share_gap(steps, in_gap, gap_begin, gap_end);
  };

  for (Step step : run.steps) {
    fill_gap_until(step.begin);
    // Only random numbers can steer a run away from the sized run. Its own steps then stand as they
    // were recorded.
    if (sized_step != sized_run.run.steps.end()) {
      if (!step.node || step.node == sized_step->node)
        step = {sized_step->kind, sized_step->node, sized_step->copy, step.begin, step.end};
      ++sized_step;
    }
    new_index.push_back(steps.size());
    steps.push_back(step);
    gap_begin = step.end;
  }
  fill_gap_until(run.end);

  for (backend::Activity& activity : run.activities) {
    if (activity.region) activity.region = new_index.at(*activity.region);
  }
  run.steps = std::move(steps);
}

}  // namespace ortdiag::timeline
