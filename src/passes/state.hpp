#pragma once
#include "context.hpp"

namespace ortdiag::passes {

// A graph on the way to the result, with all that the driver judges it by.
class State {
 public:
  // The first state only borrows its graph.
  State(const graph::Graph& borrowed, const Options& options) : State(&borrowed, {}, options) {}
  State(graph::Graph&& made, const Options& options) : State(nullptr, std::move(made), options) {}

  // Worked out when it is first needed.
  const std::optional<Cost>& cost() const;

  graph::Graph own;
  const graph::Graph& graph;
  graph::Shapes shapes;
  placement::Prediction placed;
  Context context;
  int64_t costly_cpu_nodes;
  // ONNX Runtime believes an output's declared shape, which is often the exporter's example. This
  // counts what it could get wrong by that.
  int64_t stale_shape_risks;

 private:
  State(const graph::Graph* borrowed, graph::Graph made, const Options& options);

  mutable bool has_estimated_ = false;
  mutable std::optional<Cost> cost_;
};

// The tensors whose shapes ONNX Runtime works out from an output's declared one, which may be
// false.
std::unordered_set<std::string_view> find_stale_shapes(const Context& c);

}  // namespace ortdiag::passes
