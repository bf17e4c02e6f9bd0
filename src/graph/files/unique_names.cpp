#include "unique_names.hpp"

#include <algorithm>
#include <unordered_map>

#include "proto.hpp"
#include "walk.hpp"

namespace ortdiag::graph {
namespace {

class NameSource {
 public:
  void reserve(size_t names) { claims_.reserve(names); }

  std::string claim(const std::string& wanted, const onnx::GraphProto* scope = nullptr) {
    const auto [entry, is_first] = claims_.try_emplace(wanted, Claim{scope});
    // An input and its default value share their name.
    if (is_first || (scope && entry->second.scope == scope)) return wanted;
    // Inlining functions names a model for a second time, so a marked name may be taken too.
    return claim(wanted + std::string(kRenameMark) + std::to_string(++entry->second.repeats));
  }

 private:
  struct Claim {
    const onnx::GraphProto* scope;
    int repeats = 0;
  };
  NameMap<Claim> claims_;
};

struct Renaming {
  const Renaming* outer;
  std::unordered_map<std::string, std::string> names;  // Only those that change.

  void define(const std::string& name, NameSource& source, const onnx::GraphProto& graph) {
    if (name.empty() || names.contains(name)) return;
    if (std::string unique = source.claim(name, &graph); unique != name)
      names[name] = std::move(unique);
  }

  void apply(std::string& name) const {
    if (const auto found = names.find(name); found != names.end()) {
      name = found->second;
    } else if (outer) {
      outer->apply(name);
    }
  }
};

void rename(onnx::GraphProto& graph, const Renaming* outer, NameSource& tensors,
            NameSource& nodes) {
  Renaming scope{outer, {}};
  const auto define = [&](const std::string& name) { scope.define(name, tensors, graph); };
  for (const auto& input : graph.input()) define(input.name());
  for (const auto& initializer : graph.initializer()) define(initializer.name());
  for (const auto& initializer : graph.sparse_initializer()) define(initializer.values().name());
  for (auto& node : *graph.mutable_node()) {
    for (const std::string& output : node.output()) define(output);
    if (!node.name().empty()) node.set_name(nodes.claim(node.name()));
  }

  for (auto* values : {graph.mutable_input(), graph.mutable_output(), graph.mutable_value_info()}) {
    for (auto& value : *values) scope.apply(*value.mutable_name());
  }
  for (auto& initializer : *graph.mutable_initializer()) scope.apply(*initializer.mutable_name());
  for (auto& initializer : *graph.mutable_sparse_initializer())
    scope.apply(*initializer.mutable_values()->mutable_name());
  for (auto& node : *graph.mutable_node()) {
    if (node.name().empty()) node.set_name(nodes.claim(first_output(node)));
    for (auto* names : {node.mutable_input(), node.mutable_output()}) {
      for (std::string& name : *names) scope.apply(name);
    }
    for (auto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) rename(*attribute.mutable_g(), &scope, tensors, nodes);
    }
  }
}

void rename_in(onnx::GraphProto& graph, const std::string& name, const std::string& unique) {
  for (auto& node : *graph.mutable_node()) {
    std::ranges::replace(*node.mutable_input(), name, unique);
    std::ranges::replace(*node.mutable_output(), name, unique);
  }
  for (auto& value : *graph.mutable_value_info()) {
    if (value.name() == name) value.set_name(unique);
  }
}

void rename_uploads(onnx::GraphProto& graph, NameSource& tensors) {
  for (const auto& node : graph.node()) {
    for (const std::string& output : node.output()) {
      const std::string unique = tensors.claim(output);
      if (unique != output && node.op_type() == "MemcpyFromHost")
        rename_in(graph, std::string(output), unique);
    }
  }
  for (auto& node : *graph.mutable_node()) {
    for (onnx::GraphProto* subgraph : subgraphs_of(node)) rename_uploads(*subgraph, tensors);
  }
}

}  // namespace

void make_uploads_unique(onnx::GraphProto& graph) {
  NameSource tensors;
  rename_uploads(graph, tensors);
}

void make_names_unique(onnx::GraphProto& graph) {
  NameSource tensors;
  NameSource nodes;
  tensors.reserve(graph.node_size() + graph.initializer_size());
  nodes.reserve(graph.node_size());
  rename(graph, nullptr, tensors, nodes);
}

}  // namespace ortdiag::graph
