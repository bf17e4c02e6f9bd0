#include "ortdiag/graph/graph.hpp"

#include <algorithm>

#include "files/unique_names.hpp"

namespace ortdiag::graph {

namespace {

const std::string& name_at(const std::vector<std::string>& names, size_t index) {
  static const std::string kOmitted;
  return index < names.size() ? names[index] : kOmitted;
}

}  // namespace

const std::string& Node::input(size_t index) const { return name_at(inputs, index); }
const std::string& Node::output(size_t index) const { return name_at(outputs, index); }

void Graph::reserve(size_t nodes) {
  nodes_.reserve(nodes);
  producers_.reserve(nodes);
  uses_.reserve(nodes);
}

NodeId Graph::add(Node node) {
  const NodeId id = nodes_.size();
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (!node.inputs[i].empty()) uses_[node.inputs[i]].push_back({id, i});
  }
  for (const std::string& output : node.outputs) {
    if (!output.empty()) producers_[output] = id;
  }
  for (const Subgraph& subgraph : node.subgraphs)
    subgraph_outputs_.insert(subgraph.outputs.begin(), subgraph.outputs.end());
  ends_.push_back(id + 1);
  for (std::optional<NodeId> outer = node.parent; outer; outer = nodes_[*outer].parent)
    ends_[*outer] = id + 1;
  nodes_.push_back(std::move(node));
  return id;
}

std::optional<NodeId> Graph::producer(const std::string& tensor) const {
  const auto found = producers_.find(tensor);
  return found == producers_.end() ? std::nullopt : std::optional(found->second);
}

std::span<const Use> Graph::uses(const std::string& tensor) const {
  const auto found = uses_.find(tensor);
  return found == uses_.end() ? std::span<const Use>() : found->second;
}

const Value* Graph::value(const std::string& tensor) const {
  const auto found = values.find(tensor);
  return found == values.end() ? nullptr : &found->second;
}

bool Graph::is_output(const std::string& tensor) const {
  return subgraph_outputs_.contains(tensor) || outputs.contains(tensor);
}

const Constant* Graph::constant(const std::string& tensor) const {
  const Value* found = value(tensor);
  return found && !found->is_overridable ? found->constant.get() : nullptr;
}

std::vector<std::string> Graph::captured(NodeId id) const {
  std::vector<std::string> names;
  std::unordered_set<std::string_view> seen{""};
  for (NodeId inner = id; inner < ends_[id]; ++inner) {
    for (const Subgraph& subgraph : nodes_[inner].subgraphs)
      seen.insert(subgraph.inputs.begin(), subgraph.inputs.end());
    if (inner != id) seen.insert(nodes_[inner].outputs.begin(), nodes_[inner].outputs.end());
  }
  const auto note = [&](const std::vector<std::string>& read) {
    std::ranges::copy_if(read, std::back_inserter(names),
                         [&](const std::string& name) { return seen.insert(name).second; });
  };
  for (NodeId inner = id; inner < ends_[id]; ++inner) {
    if (inner != id) note(nodes_[inner].inputs);
    for (const Subgraph& subgraph : nodes_[inner].subgraphs) note(subgraph.outputs);
  }
  return names;
}

std::optional<NodeId> Graph::enclosing_loop(NodeId id) const {
  std::optional<NodeId> outer = nodes_[id].parent;
  while (outer && nodes_[*outer].op.is("If")) outer = nodes_[*outer].parent;
  return outer;
}

std::string user_name(std::string text) {
  for (size_t at = text.find(kRenameMark); at != std::string::npos;
       at = text.find(kRenameMark, at)) {
    text.erase(at, text.find_first_not_of("0123456789", at + kRenameMark.size()) - at);
  }
  return text;
}

}  // namespace ortdiag::graph
