#include "ortdiag/timeline/timeline.hpp"

#include <algorithm>
#include <span>

namespace ortdiag::timeline {
namespace {

// ONNX Runtime's profiler counts whole microseconds, so it can report none at all.
double weight(const Step& step) { return static_cast<double>(std::max<Nanoseconds>(step.end - step.begin, 500)); }

void share_gap(std::vector<Step>& steps, std::span<const Step* const> surveyed, Nanoseconds begin, Nanoseconds end) {
  double total = 0;
  for (const Step* step : surveyed) total += weight(*step);
  // A gap much longer than its nodes took holds something else too, such as the start of the run.
  const double scale = std::min(static_cast<double>(end - begin) / total, 2.0);
  double offset = 0;
  for (const Step* step : surveyed) {
    Step& placed = steps.emplace_back(*step);
    placed.begin = begin + static_cast<Nanoseconds>(offset);
    offset += weight(*step) * scale;
    placed.end = begin + static_cast<Nanoseconds>(offset);
  }
}

}  // namespace

std::vector<NodeTotals> total_by_node(const Survey& survey, const graph::Graph& graph) {
  std::vector<NodeTotals> totals(graph.nodes().size());
  for (size_t i = 0; i < survey.run.steps.size(); ++i) {
    const Step& step = survey.run.steps[i];
    // The provider's steps on behalf of control flow are not calls of it.
    if (!step.node || (graph.node(*step.node).has_subgraphs() && !step.seen_by_profiler)) continue;
    NodeTotals& node = totals[*step.node];
    if (node.calls++ == 0) node.output = survey.sizes[i].first_output;
    node.work.flops += survey.sizes[i].work.flops;
    node.work.bytes += survey.sizes[i].work.bytes;
  }
  return totals;
}

void add_cpu_nodes(Run& run, const Survey& survey) {
  std::vector<Step> steps;
  std::vector<size_t> new_index;
  auto surveyed = survey.run.steps.begin();
  Nanoseconds gap_begin = run.begin;
  const auto fill_gap_until = [&](Nanoseconds gap_end) {
    std::vector<const Step*> in_gap;
    for (; surveyed != survey.run.steps.end() && surveyed->seen_by_profiler; ++surveyed) in_gap.push_back(&*surveyed);
    if (!in_gap.empty()) share_gap(steps, in_gap, gap_begin, gap_end);
  };

  for (Step step : run.steps) {
    fill_gap_until(step.begin);
    // Only random numbers can steer a run away from the survey. Its own steps then stand as they were recorded.
    if (surveyed != survey.run.steps.end()) {
      if (!step.node || step.node == surveyed->node)
        step = {surveyed->kind, surveyed->node, surveyed->copy, step.begin, step.end};
      ++surveyed;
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
