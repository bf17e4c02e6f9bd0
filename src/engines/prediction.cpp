#include "prediction.hpp"

#include "ortdiag/core/byte_count.hpp"
#include "ortdiag/placement/placed_shapes.hpp"

namespace ortdiag::engines {

std::shared_ptr<const observation::Prediction> predict(const placement::Placement& placement,
                                                       graph::Shapes shapes) {
  const graph::Graph& graph = placement.graph();
  const auto holds_gpu_memory = [&](graph::NodeId id) {
    const Operation& op = graph.node(id).op;
    return placement.nodes[id].on_cuda() && !op.is("MemcpyToHost") && !op.is(Trait::ReadsShape);
  };
  auto prediction = std::make_shared<observation::Prediction>();
  prediction->kernels = placement::predict_kernel_uses(placement, shapes);
  prediction->memory = graph::peak_memory(graph, shapes, holds_gpu_memory);
  prediction->shapes = std::move(shapes);
  return prediction;
}

std::shared_ptr<const observation::Prediction> predict(const PlacedModel& model,
                                                       std::span<const inputs::Feed> feeds) {
  inputs::InputSizes sizes;
  for (const inputs::Feed& feed : feeds) sizes.shapes[feed.name] = feed.tensor.shape;
  const graph::Graph& original = model.original.value().graph();
  return predict(model.placement,
                 placement::infer_placed_shapes(model.placement.graph(), original, sizes));
}

timeline::Run add_estimate(Observation& seen, std::span<const double> cpu_times) {
  const graph::Graph& graph = seen.model->placement.graph();
  const observation::Prediction& prediction = *seen.prediction;
  const timeline::Gpu& card = seen.card.value();
  timeline::Estimate estimate =
      timeline::estimate(graph, seen.sized_run, prediction.kernels, cpu_times, card);
  seen.estimated = std::move(estimate.time);

  const std::vector<timeline::NodeTotals> totals = timeline::total_by_node(seen.sized_run, graph);
  seen.efforts.assign(totals.size(), {});
  for (graph::NodeId id = 0; id < totals.size(); ++id)
    seen.efforts[id].add(prediction.kernels[id].effort, totals[id].calls);
  seen.memory = {.peak_bytes = static_cast<size_t>(capped_bytes(prediction.memory.bytes)),
                 .gpu_bytes = static_cast<size_t>(capped_bytes(card.memory_bytes())),
                 .is_measured = false,
                 .is_whole = prediction.memory.is_whole};
  return std::move(estimate.run);
}

}  // namespace ortdiag::engines
