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
          fmt::format("{}_CUDAExecutionProvider_{}", copy.edge->name, copies_.size());
      copies_.emplace(std::pair(copy.scope, copy.edge), CopiedTensor{name, copy.to_device});
    }
    graph_.inputs = source.inputs;
    graph_.outputs = source.outputs;
    graph_.opsets = source.opsets;
    for (const Edge& edge : plan.edges()) {
      const bool is_given = edge.declared && (edge.is_input || edge.is_initializer);
      graph_.values.emplace(edge.name, is_given ? *edge.declared : to_value(edge.type));
    }
    add_scope(plan.main_scope(), std::nullopt, 0);
  }

  Placement take() && { return {graph::outline_of(graph_), std::move(nodes_), &release_}; }

 private:
  struct CopiedTensor {
    std::string name;
    bool to_device;
    bool is_added = false;
  };

  CopiedTensor* copy_of(const Scope& scope, const Edge* edge) {
    const auto found = copies_.find({&scope, edge});
    return found == copies_.end() ? nullptr : &found->second;
  }

  std::string name_of(const Scope& scope, const Edge* edge, bool on_device) {
    const CopiedTensor* copied = on_device ? copy_of(scope, edge) : nullptr;
    return copied ? copied->name : std::string(edge ? edge->name : "");
  }

  void add_memcpy(const Scope& scope, const Edge* edge, std::optional<graph::NodeId> parent,
                  size_t branch) {
    CopiedTensor* copied = copy_of(scope, edge);
    if (!copied || copied->is_added) return;
    copied->is_added = true;
    graph::Node node{fmt::format("Memcpy_token_{}", nodes_.size()),
                     {"", copied->to_device ? "MemcpyFromHost" : "MemcpyToHost"},
                     {std::string(edge->name)},
                     {copied->name},
                     parent,
                     branch};
    if (!copied->to_device) std::swap(node.inputs, node.outputs);
    graph_.values[copied->name] = to_value(edge->type);
    nodes_.push_back({.kernel = &release_.cuda_kernels("", node.op.type).front()});
    graph_.add(std::move(node));
  }

  graph::Node node_from(const Step& step, const std::string& name) {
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
      for (const Edge* edge : inner->inputs)
        subgraph.inputs.push_back(name_of(*inner, edge, false));
      for (const Edge* edge : inner->outputs)
        subgraph.outputs.push_back(name_of(*inner, edge, false));
    }
    return node;
  }

  void add_scope(const Scope& scope, std::optional<graph::NodeId> parent, size_t branch) {
    for (const Step* step : scope.steps) {
      if (step->owner == Owner::Removed) continue;
      const std::string name = step->name();
      if (step->owner == Owner::Unclaimed && is_known_operator(*step->op))
        throw no_provider_error(step->op->type, name, step->fallback());

      for (const Edge* input : step->inputs) add_memcpy(scope, input, parent, branch);
      graph::Node node = node_from(*step, name);
      node.parent = parent;
      node.branch = branch;
      const graph::NodeId id = graph_.add(std::move(node));
      nodes_.push_back(step->owner == Owner::Cuda ? PlacedNode{.kernel = step->decision.kernel}
                                                  : PlacedNode{step->fallback()});
      for (size_t i = 0; i < step->branches.size(); ++i) add_scope(*step->branches[i], id, i);
      for (const Edge* output : step->outputs) add_memcpy(scope, output, parent, branch);
    }
  }

  const Release& release_;
  std::map<std::pair<const Scope*, const Edge*>, CopiedTensor> copies_;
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
