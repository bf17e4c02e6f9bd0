#include "ortdiag/placement/placement.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <set>

namespace ortdiag::placement {
namespace {

// A tensor keeps its name on one side of a Memcpy node, and gets a new one on the other.
std::string name_before_copies(const graph::Graph& placed, const std::string& tensor) {
  if (const auto producer = placed.producer(tensor);
      producer && is_memcpy(placed.node(*producer).op)) {
    return copied_tensor(placed.node(*producer));
  }
  for (const graph::Use& use : placed.uses(tensor)) {
    if (is_memcpy(placed.node(use.node).op)) return copied_tensor(placed.node(use.node));
  }
  return tensor;
}

}  // namespace

std::vector<std::string> Placement::unknown_operators() const {
  std::set<std::string> types;
  for (graph::NodeId id = 0; id < nodes.size(); ++id) {
    if (nodes[id].fallback && nodes[id].fallback->reason == Reason::CustomOp)
      types.insert(graph().node(id).op.qualified_type());
  }
  return {types.begin(), types.end()};
}

bool Placement::is_optimized_for_cpu() const {
  const auto is_for_cpu = [](const std::string& type) {
    return type.starts_with("com.microsoft.nchwc.");
  };
  return std::ranges::any_of(unknown_operators(), is_for_cpu);
}

std::optional<Note> note_on_nearest_release(const std::string& asked, const Release& used) {
  if ((asked + ".").starts_with(used.name() + ".")) return std::nullopt;
  return Note::warning(
      fmt::format("there is no kernel table for ONNX Runtime {}, so this is the placement of the "
                  "nearest release, {}.",
                  asked, used.name()));
}

std::string name_in_model(const std::string& placed_name) {
  return graph::user_name(placed_name.substr(0, placed_name.rfind("_token_")));
}

bool is_memcpy(const Operation& op) { return op.is("MemcpyToHost") || op.is("MemcpyFromHost"); }

std::string copied_tensor(const graph::Node& memcpy) {
  return memcpy.op.is("MemcpyToHost") ? memcpy.outputs.at(0) : memcpy.inputs.at(0);
}

std::vector<std::string> trace_origins(const graph::Graph& original, const graph::Graph& placed,
                                       graph::NodeId id) {
  // Enough for a fused attention layer.
  constexpr size_t kMostOrigins = 64;
  const graph::Node& node = placed.node(id);
  std::set<graph::NodeId> origins;
  std::vector<graph::NodeId> frontier;
  const auto reach = [&](const std::string& tensor) {
    const auto producer = original.producer(tensor);
    if (producer && !original.node(*producer).op.is("Constant") && origins.insert(*producer).second)
      frontier.push_back(*producer);
  };
  for (const std::string& output : node.outputs) reach(name_before_copies(placed, output));
  if (origins.size() == 1) {
    const graph::Node& only = original.node(*origins.begin());
    if (only.name == node.name && only.op.type == node.op.type) return {};
  }

  // Walks back through the tensors that the optimizers removed.
  for (size_t next = 0; next < frontier.size() && origins.size() < kMostOrigins; ++next) {
    for (const std::string& input : original.node(frontier[next]).inputs) {
      if (!placed.producer(input) && placed.uses(input).empty()) reach(input);
    }
  }
  std::vector<std::string> names;
  names.reserve(origins.size());
  for (const graph::NodeId origin : origins)
    names.push_back(graph::user_name(original.node(origin).name));
  return names;
}

}  // namespace ortdiag::placement
