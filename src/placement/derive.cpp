#include "ortdiag/placement/derive.hpp"

#include <fmt/format.h>

#include <map>

#include "ortdiag/graph/outline.hpp"
#include "plan.hpp"

namespace ortdiag::placement {
namespace {

// Turns a plan back into a graph. As in ONNX Runtime's, a copied tensor keeps its name on the host.
class Builder {
 public:
  Builder(const Plan& plan, const graph::Graph& source, const Release& release)
      : release_(release) {
    for (const Copy& copy : plan.find_copies()) {
      const std::string name =
          fmt::format("{}_CUDAExecutionProvider_{}", copy.wire->name, copies_.size());
      copies_.emplace(std::pair(copy.scope, copy.wire), Twin{name, copy.to_device});
    }
    graph_.inputs = source.inputs;
    graph_.outputs = source.outputs;
    graph_.opsets = source.opsets;
    for (const Wire& wire : plan.wires()) {
      const bool is_given = wire.declared && (wire.is_input || wire.is_initializer);
      graph_.values.emplace(wire.name, is_given ? *wire.declared : to_value(wire.type));
    }
    add_scope(plan.main_scope(), std::nullopt, 0);
  }

  Placement take() && { return {graph::outline_of(graph_), std::move(nodes_), &release_}; }

 private:
  struct Twin {
    std::string name;
    bool to_device;
    bool is_added = false;
  };

  Twin* twin_of(const Scope& scope, const Wire* wire) {
    const auto found = copies_.find({&scope, wire});
    return found == copies_.end() ? nullptr : &found->second;
  }

  std::string name_of(const Scope& scope, const Wire* wire, bool on_device) {
    const Twin* twin = on_device ? twin_of(scope, wire) : nullptr;
    return twin ? twin->name : std::string(wire ? wire->name : "");
  }

  void add_memcpy(const Scope& scope, const Wire* wire, std::optional<graph::NodeId> parent,
                  size_t branch) {
    Twin* twin = twin_of(scope, wire);
    if (!twin || twin->is_added) return;
    twin->is_added = true;
    graph::Node node{fmt::format("Memcpy_token_{}", nodes_.size()),
                     {"", twin->to_device ? "MemcpyFromHost" : "MemcpyToHost"},
                     {std::string(wire->name)},
                     {twin->name},
                     parent,
                     branch};
    if (!twin->to_device) std::swap(node.inputs, node.outputs);
    graph_.values[twin->name] = to_value(wire->type);
    nodes_.push_back({.kernel = &release_.cuda_kernels("", node.op.type).front()});
    graph_.add(std::move(node));
  }

  graph::Node describe(const Step& step, const std::string& name) {
    graph::Node node{name, *step.op};
    if (step.is_inserted())
      node.op.attributes["to"] = static_cast<int64_t>(step.outputs[0]->type.dtype);
    for (size_t i = 0; i < step.inputs.size(); ++i)
      node.inputs.push_back(name_of(*step.scope, step.inputs[i], step.reads_on_device(i)));
    for (size_t i = 0; i < step.outputs.size(); ++i)
      node.outputs.push_back(name_of(*step.scope, step.outputs[i], step.writes_on_device(i)));
    for (const Scope* inner : step.branches) {
      graph::Subgraph& subgraph = node.subgraphs.emplace_back();
      subgraph.attribute =
          step.source.graph->node(step.node).subgraphs[node.subgraphs.size() - 1].attribute;
      for (const Wire* wire : inner->inputs)
        subgraph.inputs.push_back(name_of(*inner, wire, false));
      for (const Wire* wire : inner->outputs)
        subgraph.outputs.push_back(name_of(*inner, wire, false));
    }
    return node;
  }

  void add_scope(const Scope& scope, std::optional<graph::NodeId> parent, size_t branch) {
    for (const Step* step : scope.steps) {
      if (step->owner == Owner::Removed) continue;
      const std::string name = step->name();
      if (step->owner == Owner::Unclaimed && is_known_operator(*step->op))
        throw no_provider_error(step->op->type, name, step->fallback());

      for (const Wire* input : step->inputs) add_memcpy(scope, input, parent, branch);
      graph::Node node = describe(*step, name);
      node.parent = parent;
      node.branch = branch;
      const graph::NodeId id = graph_.add(std::move(node));
      nodes_.push_back(step->owner == Owner::Cuda ? PlacedNode{.kernel = step->decision.kernel}
                                                  : PlacedNode{step->fallback()});
      for (size_t i = 0; i < step->branches.size(); ++i) add_scope(*step->branches[i], id, i);
      for (const Wire* output : step->outputs) add_memcpy(scope, output, parent, branch);
    }
  }

  const Release& release_;
  std::map<std::pair<const Scope*, const Wire*>, Twin> copies_;
  graph::Graph graph_;
  std::vector<PlacedNode> nodes_;
};

}  // namespace

Placement derive(const graph::Graph& graph, const Release& release) {
  const graph::Shapes shapes = graph::infer_shapes(graph);
  return Builder(Plan(graph, shapes, release), graph, release).take();
}

graph::Value to_value(ValueType type) {
  const bool is_sequence =
      type.container == Container::Sequence || type.container == Container::OptionalSequence;
  const auto otherwise =
      type.container == Container::Other ? graph::ValueKind::Other : graph::ValueKind::Tensor;
  return {.kind = is_sequence ? graph::ValueKind::Sequence : otherwise,
          .dtype = type.dtype,
          .is_optional = type.container == Container::Optional ||
                         type.container == Container::OptionalSequence};
}

NoProviderError no_provider_error(const std::string& op_type, const std::string& node_name,
                                  const Fallback& fallback) {
  return {
      fmt::format("ONNX Runtime cannot load the model, since no provider can run {} node '{}': {}. "
                  "The CPU has no kernel for it either",
                  op_type, graph::user_name(node_name), fallback.detail),
      node_name};
}

}  // namespace ortdiag::placement
