#include "services.hpp"

#include "ortdiag/core/error.hpp"
#include "ortdiag/engines/engine.hpp"
#include "ortdiag/graph/peak_memory.hpp"
#include "ortdiag/placement/derive.hpp"
#include "ortdiag/placement/placed_shapes.hpp"
#include "ortdiag/runtime/libraries.hpp"

namespace ortdiag::jobs {
namespace {

class ConstantCall : public backend::Invocation {
 public:
  ConstantCall(const TypedOperation& operation, std::span<const Tensor* const> inputs)
      : outputs(operation.outputs.size()), operation_(operation), inputs_(inputs) {}

  TensorView input(size_t index) const override {
    return index < inputs_.size() && inputs_[index] ? inputs_[index]->view() : TensorView();
  }
  TensorView output(size_t index, Dims shape) override {
    return (outputs[index] = Tensor::zeros(operation_.outputs[index], shape)).view();
  }

  std::vector<Tensor> outputs;

 private:
  const TypedOperation& operation_;
  std::span<const Tensor* const> inputs_;
};

decltype(passes::Services::evaluate) make_evaluator() {
  return [host = std::shared_ptr<backend::Backend>()](
             const TypedOperation& operation,
             std::span<const Tensor* const> inputs) mutable -> std::optional<std::vector<Tensor>> {
    if (!host) host = runtime::make_host_backend();
    ConstantCall call(operation, inputs);
    try {
      host->make_kernel(operation)->run(call);
    } catch (const InputError&) {
      return std::nullopt;  // The node stays, to fail or not when the model runs.
    }
    return std::move(call.outputs);
  };
}

std::optional<passes::Cost> estimate_cost(const graph::Graph& graph, const Workload& workload) try {
  const placement::Placement placed = placement::derive(graph, *workload.release);
  const graph::Shapes shapes =
      placement::infer_placed_shapes(placed.graph(), graph, {workload.input_shapes});
  const graph::PeakMemory memory = graph::peak_memory(
      graph, graph::infer_shapes(graph, workload.input_shapes), [](graph::NodeId) { return true; });
  return passes::Cost{
      .microseconds = engines::estimate_time(placed, shapes, workload.card),
      .peak_bytes = memory.bytes,
      .is_whole = memory.is_whole,
      .growing_bytes = workload.has_default_sizes ? memory.bytes - memory.weights : 0};
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace

InputShapes shapes_of(const observation::Observation& seen) {
  InputShapes shapes;
  for (const observation::Input& input : seen.inputs) {
    if (input.is_shape_known) shapes[input.name] = input.shape;
  }
  return shapes;
}

Workload make_workload(const placement::Release& release, const timeline::Gpu& card,
                       const inputs::InputSizes& sizes) {
  return {&release, card, sizes.shapes, !sizes.defaulted_dims.empty()};
}

passes::Services make_services(const Workload& workload) {
  return {make_evaluator(),
          [workload](const graph::Graph& graph) { return estimate_cost(graph, workload); }};
}

}  // namespace ortdiag::jobs
