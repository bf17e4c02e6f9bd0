#include <algorithm>

#include "ortdiag/graph/traits.hpp"
#include "patch.hpp"

namespace ortdiag::passes {
namespace {

using graph::Graph;

struct Scope {
  std::optional<NodeId> parent;
  size_t branch = 0;
  bool operator==(const Scope&) const = default;
};

Scope scope_of(const Node& node) { return {node.parent, node.branch}; }

bool is_made_identity(const Node& node) { return node.op.is("Identity") && !node.source; }

class Rebuilder {
 public:
  Rebuilder(const Graph& old, std::span<const Patch* const> patches)
      : old_(old), patch_at_(old.nodes().size()), is_taken_over_(old.nodes().size()) {
    for (const Patch* patch : patches) {
      patch_at_[patch->anchor] = patch;
      for (const NodeId id : patch->taken_over) is_taken_over_[id] = true;
    }
    nodes_.reserve(old.nodes().size());
    for (NodeId id = 0; id < old.nodes().size(); id = old.end_of(id)) emit(id, {});
    bypass_identities();
  }

  Graph build(int opset) {
    Graph graph;
    graph.inputs = old_.inputs;
    graph.outputs = old_.outputs;
    graph.opsets = old_.opsets;
    graph.opsets[""] = opset;
    const std::vector<bool> live = find_live();
    keep_values(graph);
    graph.reserve(nodes_.size());

    std::vector<NodeId> new_id(nodes_.size());
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      if (!live[id]) continue;
      Node& node = nodes_[id];
      if (node.parent) node.parent = new_id[*node.parent];
      graph.opsets.emplace(node.op.domain, node.op.opset);
      node.op.opset = graph.opsets.at(node.op.domain);
      new_id[id] = graph.add(std::move(node));
    }
    return graph;
  }

 private:
  // A node with subgraphs brings those of the old node `id`.
  void emit_node(Node node, NodeId id, const Scope& scope) {
    node.parent = scope.parent;
    node.branch = scope.branch;
    const NodeId at = nodes_.size();
    if (!nodes_.emplace_back(std::move(node)).has_subgraphs()) return;
    for (NodeId inner = id + 1; inner < old_.end_of(id); inner = old_.end_of(inner))
      emit(inner, {at, old_.node(inner).branch});
  }

  void emit(NodeId id, const Scope& scope) {
    if (is_taken_over_[id]) return;
    const Patch* patch = patch_at_[id];
    if (!patch) return emit_node(old_.node(id), id, scope);
    constants_.insert(patch->constants.begin(), patch->constants.end());
    for (const auto& step : patch->steps) {
      const Node* node = std::get_if<Node>(&step);
      if (node) {
        emit_node(*node, id, scope);
      } else {
        emit(std::get<NodeId>(step), scope);
      }
    }
  }

  // Those that patches made. One that feeds an output gives its name to its source instead.
  void bypass_identities() {
    bypassed_.resize(nodes_.size());
    if (std::ranges::none_of(nodes_, is_made_identity)) return;
    std::unordered_set<std::string> outputs(old_.outputs.begin(), old_.outputs.end());
    std::unordered_map<std::string_view, Scope> made_in;
    for (const Node& node : nodes_) {
      for (const graph::Subgraph& subgraph : node.subgraphs)
        outputs.insert(subgraph.outputs.begin(), subgraph.outputs.end());
    }
    std::unordered_map<std::string, std::string> renamed;
    const auto resolve = [&](std::string& name) {
      for (auto found = renamed.find(name); found != renamed.end(); found = renamed.find(name))
        name = found->second;
    };
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      const Node& node = nodes_[id];
      if (is_made_identity(node)) {
        std::string source = node.input(0);
        resolve(source);
        const auto made = made_in.find(source);
        if (!outputs.contains(node.output())) {
          bypassed_[id] = renamed.emplace(node.output(), source).second;
        } else if (made != made_in.end() && made->second == scope_of(node) &&
                   !outputs.contains(source)) {
          bypassed_[id] = renamed.emplace(source, node.output()).second;
        }
      }
      for (const std::string& output : node.outputs) made_in.emplace(output, scope_of(node));
    }
    for (Node& node : nodes_) {
      std::ranges::for_each(node.inputs, resolve);
      std::ranges::for_each(node.outputs, resolve);
    }
  }

  // Walking backwards meets a subgraph's nodes before their parent, whose fate is settled by then.
  std::vector<bool> find_live() {
    needed_.reserve(nodes_.size());
    needed_.insert(old_.outputs.begin(), old_.outputs.end());
    std::vector<bool> live(nodes_.size());
    std::vector<bool> settled = bypassed_;
    const auto settle = [&](const auto& self, NodeId id) -> bool {
      if (settled[id]) return live[id];
      settled[id] = true;
      const Node& node = nodes_[id];
      const auto is_needed = [&](const std::string& name) {
        return !name.empty() && needed_.contains(name);
      };
      if ((node.parent && !self(self, *node.parent)) ||
          std::ranges::none_of(node.outputs, is_needed))
        return false;
      needed_.insert(node.inputs.begin(), node.inputs.end());
      for (const graph::Subgraph& subgraph : node.subgraphs) {
        needed_.insert(subgraph.inputs.begin(), subgraph.inputs.end());
        needed_.insert(subgraph.outputs.begin(), subgraph.outputs.end());
      }
      return live[id] = true;
    };
    for (NodeId id = nodes_.size(); id-- > 0;) settle(settle, id);
    return live;
  }

  void keep_values(Graph& graph) {
    needed_.insert(old_.inputs.begin(), old_.inputs.end());
    for (const auto& [name, value] : old_.values) {
      if ((value.is_overridable && !constants_.contains(name)) || needed_.contains(name))
        graph.values.emplace(name, value);
    }
    for (const auto& [name, constant] : constants_) {
      if (needed_.contains(name)) graph.values[name] = graph::value_holding(constant);
    }
  }

  const Graph& old_;
  std::vector<const Patch*> patch_at_;
  std::vector<bool> is_taken_over_;
  std::vector<Node> nodes_;
  std::vector<bool> bypassed_;
  std::unordered_map<std::string, std::shared_ptr<const graph::Constant>> constants_;
  std::unordered_set<std::string_view> needed_;
};

}  // namespace

Graph apply(const Graph& graph, std::span<const Patch* const> patches, int opset) {
  return Rebuilder(graph, patches).build(opset);
}

bool can_bypass(const Graph& graph, const Node& node, const std::string& source) {
  if (!graph.is_output(node.output())) return true;
  const std::optional<NodeId> producer = graph.producer(source);
  return producer && scope_of(graph.node(*producer)) == scope_of(node) && !graph.is_output(source);
}

}  // namespace ortdiag::passes
