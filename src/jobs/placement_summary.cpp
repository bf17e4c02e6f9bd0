#include "placement_summary.hpp"

#include <cmath>

#include "ortdiag/core/byte_count.hpp"
#include "ortdiag/engines/engine.hpp"
#include "ortdiag/findings/findings.hpp"
#include "ortdiag/placement/placed_shapes.hpp"
#include "ortdiag/runtime/place.hpp"

namespace ortdiag::jobs {
namespace {

class Counter {
 public:
  explicit Counter(const graph::Graph& graph) : graph_(graph), is_costly_(graph.nodes().size()) {
    summary.counts.copied_bytes = 0;
  }

  void add_cpu_node(graph::NodeId id, const placement::Fallback& fallback) {
    ++summary.counts.cpu_nodes;
    summary.cpu_nodes.push_back(
        {placement::name_in_model(graph_.node(id).name), fallback,
         findings::remedy_for_fallback(graph_.node(id).op, fallback.reason)});
    if (fallback.reason == placement::Reason::ShapeArithmetic) return;
    ++summary.counts.costly_cpu_nodes;
    is_costly_[id] = true;
  }

  // After all CPU nodes.
  void add_copy(const std::string& tensor, const graph::Inferred& value, bool to_device,
                const std::vector<graph::NodeId>& readers) {
    ++summary.counts.copies;
    std::optional<int64_t>& bytes = summary.counts.copied_bytes;
    const std::optional<int64_t> count =
        value.shape ? graph::product(*value.shape).constant() : std::nullopt;
    const double added = std::ceil(static_cast<double>(count.value_or(0)) * bits(value.dtype) / 8);
    bytes = bytes && count ? std::optional(capped_bytes(static_cast<double>(*bytes) + added))
                           : std::nullopt;

    const std::optional<graph::NodeId> producer = graph_.producer(tensor);
    PlacementSummary::Copy copy{to_device, {}};
    bool is_explained = producer && is_costly_[*producer];
    // An input is copied by a node only if the CPU reads it too.
    for (const graph::Use& use : graph_.uses(tensor))
      is_explained = is_explained || (!producer && is_costly_[use.node]);
    for (const graph::NodeId reader : readers) {
      is_explained = is_explained || is_costly_[reader];
      copy.readers.push_back(graph::user_name(graph_.node(reader).name));
    }
    if (!is_explained) summary.unexplained_copies.push_back(std::move(copy));
  }

  PlacementSummary summary;

 private:
  const graph::Graph& graph_;
  std::vector<bool> is_costly_;
};

}  // namespace

PlacementSummary place_and_count(const graph::Model& model, const Workload& workload) {
  const placement::Placement placed =
      runtime::place(model, placement::Level::All, *workload.release, runtime::Purpose::Read);
  const graph::Graph& graph = placed.graph();
  const graph::Shapes shapes =
      placement::infer_placed_shapes(graph, model.graph(), {workload.input_shapes});
  Counter counter(graph);
  for (graph::NodeId id = 0; id < placed.nodes.size(); ++id) {
    const std::optional<placement::Fallback>& fallback = placed.nodes[id].fallback;
    if (fallback) counter.add_cpu_node(id, *fallback);
  }
  for (const graph::Node& node : graph.nodes()) {
    if (!placement::is_memcpy(node.op)) continue;
    std::vector<graph::NodeId> readers;
    for (const graph::Use& use : graph.uses(node.output())) readers.push_back(use.node);
    counter.add_copy(node.input(0), shapes.of(node.input(0)), node.op.is("MemcpyFromHost"),
                     readers);
  }
  counter.summary.counts.nodes = std::ssize(graph.nodes()) - counter.summary.counts.copies;
  counter.summary.counts.estimated_us = engines::estimate_time(placed, shapes, workload.card);
  return std::move(counter.summary);
}

PlacementSummary count_predicted(const graph::Graph& graph, const placement::Prediction& placed,
                                 const InputShapes& inputs) {
  const graph::Shapes shapes =
      placed.copies.empty() ? graph::Shapes() : graph::infer_shapes(graph, inputs);
  Counter counter(graph);
  for (const placement::PredictedCpuNode& node : placed.cpu_nodes)
    counter.add_cpu_node(node.origin, node.fallback);
  for (const placement::PredictedCopy& copy : placed.copies)
    counter.add_copy(copy.tensor, shapes.of(copy.tensor), copy.to_device, copy.readers);
  counter.summary.counts.nodes = std::ssize(graph.nodes());
  return std::move(counter.summary);
}

}  // namespace ortdiag::jobs
