// A kernel serves only the revisions that it was registered for, so a new opset can push common operators off CUDA.
#include <algorithm>

#include "ortdiag/graph/model.hpp"
#include "pass.hpp"

namespace ortdiag::passes {
namespace {

constexpr int kOldestTarget = 13;

int64_t count_obstacles(const Context& c, const std::vector<Patch>& patches) {
  return std::ranges::count_if(patches, [&](const Patch& patch) {
    const Node& node = std::get<Node>(patch.steps.back());
    TypedOperation typed = c.shapes.typed(node);
    for (const auto& [name, constant] : patch.constants) {
      for (size_t i = 0; i < node.inputs.size(); ++i)
        typed.inputs[i] = node.inputs[i] == name ? constant->dtype() : typed.inputs[i];
    }
    return !c.cuda_takes(typed);
  });
}

// The stuck nodes that would have a kernel at that opset.
std::vector<const Node*> cured_at(const Context& c, std::vector<const Node*> stuck, int opset) {
  std::erase_if(stuck, [&](const Node* node) {
    TypedOperation typed = c.shapes.typed(*node);
    typed.opset = opset;
    return !graph::since_version("", typed.type, opset) || !c.cuda_takes(typed);
  });
  return stuck;
}

}  // namespace

void move_opset(const Context& c, Proposals& proposals) {
  std::vector<const Node*> stuck;
  for (const Node& node : c.graph.nodes()) {
    const auto obstacle = node.op.domain.empty() ? c.obstacle(node) : std::nullopt;
    if (obstacle && (obstacle->reason == placement::Reason::NoKernelForOpset ||
                     obstacle->reason == placement::Reason::NoKernelForType))
      stuck.push_back(&node);
  }
  // A model that the release refuses takes the first opset that can express it.
  bool must_move = c.opset() > c.options.release->newest_opset();
  if (stuck.empty() && !must_move) return;
  // The standard GroupNormalization needs opset 21.
  const bool needs_21 = c.options.group_norm == GroupNormForm::Standard && c.opset() >= 21;
  std::vector<int> targets;
  for (int opset = needs_21 ? 21 : kOldestTarget; opset <= c.options.release->newest_opset(); ++opset)
    targets.push_back(opset);
  std::ranges::stable_sort(targets, {}, [&](int opset) { return std::abs(opset - c.opset()); });

  int64_t fewest = std::ranges::count_if(
      c.graph.nodes(), [&](const Node& node) { return node.op.domain.empty() && !c.cuda_takes(c.shapes.typed(node)); });
  size_t most_cured = 0;
  for (const int opset : targets) {
    const std::vector<const Node*> cured = cured_at(c, stuck, opset);
    if (cured.size() <= most_cured && !must_move) continue;
    auto converted = convert_to_opset(c, opset);
    auto* patches = std::get_if<std::vector<Patch>>(&converted);
    if (!patches) {
      if (proposals.declined.empty()) {
        for (const Node* node : cured) proposals.add(c, *node, std::get<Declined>(converted));
      }
    } else if (const int64_t obstacles = count_obstacles(c, *patches); obstacles < fewest || must_move) {
      must_move = false;
      fewest = obstacles;
      most_cured = cured.size();
      proposals.patches = std::move(*patches);
      proposals.opset = opset;
      proposals.helped.clear();
      for (const Node* node : cured) proposals.helped.push_back(graph::user_name(node->name));
    }
  }
}

}  // namespace ortdiag::passes
