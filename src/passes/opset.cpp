// A kernel serves only the revisions that it was registered for, so a new opset can push common
// operators off CUDA.
#include <algorithm>

#include "context.hpp"
#include "ortdiag/graph/model.hpp"
#include "spelled_out.hpp"

namespace ortdiag::passes {
namespace {

constexpr int kOldestTarget = 13;

int64_t count_obstacles(const Context& c, const std::vector<Patch>& patches, int opset) {
  return std::ranges::count_if(patches, [&](const Patch& patch) {
    // What a node gains around it only reshapes, and a layer's pieces all have kernels.
    if (must_be_spelled_out(c.graph.node(patch.anchor).op, opset)) return false;
    const Node& node =
        patch.steps.size() == 1 ? std::get<Node>(patch.steps[0]) : c.graph.node(patch.anchor);
    TypedOperation typed = c.shapes.typed(node);
    typed.opset = opset;
    for (const auto& [name, constant] : patch.constants) {
      for (size_t i = 0; i < node.inputs.size(); ++i)
        typed.inputs[i] = node.inputs[i] == name ? constant->dtype() : typed.inputs[i];
    }
    return !c.cuda_takes(typed);
  });
}

struct Stuck {
  const Node* node;
  // The node's own, or one from the body that ONNX Runtime expands it into.
  TypedOperation operation;

  bool is_in_body() const { return operation.type != node->op.type; }
};

std::vector<Stuck> find_stuck(const Context& c) {
  std::vector<Stuck> stuck;
  for (const auto& [origin, type, fallback] : c.placed.cpu_nodes) {
    const Node& node = c.graph.node(origin);
    if (!node.op.domain.empty() || (fallback.reason != placement::Reason::NoKernelForOpset &&
                                    fallback.reason != placement::Reason::NoKernelForType))
      continue;
    const DType dtype = c.dtype(node.input(0));
    if (type == node.op.type) {
      stuck.push_back({&node, c.shapes.typed(node)});
    } else if (const TypedOperation inner{{"", type, c.opset()}, {dtype}, {dtype}};
               !c.cuda_takes(inner)) {
      stuck.push_back({&node, inner});
    }
  }
  return stuck;
}

// Those that would have a kernel at that opset.
std::vector<Stuck> cured_at(const Context& c, std::vector<Stuck> stuck, int opset) {
  for (Stuck& each : stuck) each.operation.opset = opset;
  std::erase_if(stuck, [&](const Stuck& each) {
    if (each.node->op.is(Trait::Attention) && must_be_spelled_out(each.node->op, opset))
      return false;
    return !graph::since_version("", each.operation.type, opset) || !c.cuda_takes(each.operation);
  });
  return stuck;
}

std::vector<int> nearest_opsets(const Context& c) {
  // The standard GroupNormalization needs opset 21.
  const bool needs_21 = c.options.group_norm == GroupNormForm::Standard && c.opset() >= 21;
  std::vector<int> targets;
  for (int opset = needs_21 ? 21 : kOldestTarget; opset <= c.options.release->newest_opset();
       ++opset)
    targets.push_back(opset);
  std::ranges::stable_sort(targets, {}, [&](int opset) { return std::abs(opset - c.opset()); });
  return targets;
}

void move_opset(const Context& c, Proposals& proposals) {
  const std::vector<Stuck> stuck = find_stuck(c);
  // A model that the release refuses takes the first opset that can express it.
  bool must_move = c.opset() > c.options.release->newest_opset();
  if (stuck.empty() && !must_move) return;
  proposals.is_required = must_move;

  int64_t fewest = std::ranges::count_if(c.graph.nodes(), [&](const Node& node) {
    return node.op.domain.empty() && !c.cuda_takes(c.shapes.typed(node));
  });
  size_t most_cured = 0;
  for (const int opset : nearest_opsets(c)) {
    const std::vector<Stuck> cured = cured_at(c, stuck, opset);
    if (cured.size() <= most_cured && !must_move) continue;
    auto converted = convert_to_opset(c, opset);
    auto* patches = std::get_if<std::vector<Patch>>(&converted);
    if (!patches) {
      if (proposals.declined.empty()) {
        if (must_move && cured.empty() && !c.graph.nodes().empty())
          proposals.add(c, c.graph.node(0), std::get<Declined>(converted));
        for (const Stuck& each : cured) proposals.add(c, *each.node, std::get<Declined>(converted));
      }
    } else if (const int64_t obstacles = count_obstacles(c, *patches, opset) -
                                         std::ranges::count_if(cured, &Stuck::is_in_body);
               obstacles < fewest || must_move) {
      must_move = false;
      fewest = obstacles;
      most_cured = cured.size();
      proposals.patches = std::move(*patches);
      proposals.opset = opset;
      proposals.helped.clear();
      for (const Stuck& each : cured) proposals.helped.push_back(graph::user_name(each.node->name));
    }
  }
}

}  // namespace

const Pass kOpset{.name = "opset",
                  .summary = "Moves the model to the nearest opset that has more of its kernels.",
                  .assumes = "the input of a Softmax from before opset 13 is not empty.",
                  .goal = Goal::FindKernels,
                  .propose = move_opset,
                  .details = R"md(
It moves to opset 13 or later, and only if that can express every node. Below 20, Gelu is spelled
out. So are Attention, RMSNormalization and RotaryEmbedding below 23, for a release that needs it,
but for interleaved rotation and the scores as an output. Here, Clip has a float16 kernel from opset
12 on, where its limits are inputs.
)md",
                  .example = {10, R"(
g (float16[N] x) => (y) {
  a = Neg(x)
  b = Clip<min = 0.0, max = 6.0>(a)
  y = Neg(b)
}
)"}};

}  // namespace ortdiag::passes
