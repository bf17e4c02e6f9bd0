#include "ortdiag/findings/evidence.hpp"
#include <algorithm>

namespace ortdiag::findings {
namespace {

using observation::Observation;

// ONNX Runtime keeps a node on the CPU if it reads only shapes and the model's inputs, however
// large those are.
placement::Placement with_data_on_cpu_marked(placement::Placement placed,
                                             const std::vector<timeline::NodeTotals>& totals) {
  constexpr double kLargestShapeWork = 64e3;
  for (graph::NodeId id = 0; id < placed.nodes.size(); ++id) {
    if (placed.nodes[id].is_shape_arithmetic() &&
        totals[id].work.bytes > kLargestShapeWork * static_cast<double>(totals[id].calls)) {
      placed.nodes[id].fallback = {placement::Reason::TakenForShapeArithmetic,
                                   "real work that ONNX Runtime takes for shape arithmetic, since "
                                   "it reads only shapes and inputs"};
    }
  }
  return placed;
}

// It takes whatever a Memcpy node in the file downloads for a shape, too.
placement::Placement with_saved_downloads_marked(placement::Placement placed,
                                                 const graph::Graph& original) {
  const graph::Graph& graph = placed.graph();
  std::vector<bool> holds_download(placed.nodes.size());
  for (graph::NodeId id = 0; id < placed.nodes.size(); ++id) {
    const graph::Node& node = graph.node(id);
    if (node.op.is("MemcpyToHost")) {
      const std::optional<graph::NodeId> saved = original.producer(node.output());
      holds_download[id] =
          &original != &graph && saved && original.node(*saved).op.is("MemcpyToHost");
    }
    if (!placed.nodes[id].is_shape_arithmetic()) continue;
    holds_download[id] = std::ranges::any_of(node.inputs, [&](const std::string& input) {
      const std::optional<graph::NodeId> producer = graph.producer(input);
      return producer && holds_download[*producer];
    });
    if (holds_download[id]) {
      placed.nodes[id].fallback = {placement::Reason::TakenForShapeArithmetic,
                                   "it reads what a Memcpy node in the file downloads"};
    }
  }
  return placed;
}

std::vector<placement::KernelUse> kernel_uses_of(const Observation& seen) {
  const observation::PlacedModel& model = *seen.model;
  if (seen.prediction) return seen.prediction->kernels;
  if (model.has_edges) return placement::predict_kernel_uses(model.placement, model.shapes);
  return std::vector<placement::KernelUse>(model.placement.nodes.size());
}

timeline::Breakdown time_to_judge(const Observation& seen) {
  timeline::Breakdown time = seen.estimated ? *seen.estimated : seen.measured.value();
  if (seen.basis() != timeline::TimeBasis::LaunchOnly) return time;
  for (graph::NodeId id = 0; id < time.by_node.size(); ++id) {
    if (seen.model->placement.nodes[id].on_cuda()) time.by_node[id] = 0;
  }
  return time;
}

Needs needs_met_by(const Observation& seen) {
  if (seen.is_cpu_session()) return Needs::Nothing;
  if (!seen.model->has_edges) return Needs::Copies;
  const bool lacks_times = seen.lacks_trace() || seen.basis() == timeline::TimeBasis::LaunchOnly;
  return lacks_times ? Needs::Edges : Needs::GpuTimes;
}

}  // namespace

Evidence::Evidence(const Observation& observed)
    : seen(observed),
      original(seen.model->original ? seen.model->original->graph()
                                    : seen.model->placement.graph()),
      totals(timeline::total_by_node(sized_run, seen.model->placement.graph())),
      placement(with_data_on_cpu_marked(
          with_saved_downloads_marked(seen.model->placement, original), totals)),
      causes(placement, has_edges),
      kernels(kernel_uses_of(seen)),
      time(time_to_judge(seen)),
      latency_us(is_measured && seen.timing ? seen.timing->latency.median : time.total),
      offers(needs_met_by(seen)) {}

}  // namespace ortdiag::findings
