#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "channels_last.hpp"
#include "checks.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/findings/snippets.hpp"

namespace ortdiag::findings {
namespace {

// Moves the channels from second place to last, or back.
bool moves_channels(const Operation& op) {
  const Shape order = op.integers("perm");
  if (!op.is("Transpose") || order.size() < 4) return false;
  Shape to_last(order.size());
  std::iota(to_last.begin(), to_last.end(), 0);
  Shape to_second = to_last;
  std::rotate(to_last.begin() + 1, to_last.begin() + 2, to_last.end());
  std::rotate(to_second.begin() + 1, to_second.end() - 1, to_second.end());
  return order == to_last || order == to_second;
}

bool needs_channels_first(const Operation& op) {
  return op.is(Trait::Convolution) || op.is(Trait::Pools) || op.is("BatchNormalization") ||
         op.is("InstanceNormalization") || op.is("Resize");
}

// Attention permutes in the same way, so this looks along the channels-first side for a layer that
// needs the layout.
bool serves_a_layer(const graph::Graph& graph, NodeId id) {
  constexpr int kMostSteps = 4;
  const bool looks_back = graph.node(id).op.integers("perm").back() == 1;
  for (int step = 0; step < kMostSteps; ++step) {
    const std::span<const graph::Use> uses = graph.uses(graph.node(id).output());
    const std::optional<NodeId> next =
        looks_back ? graph.producer(graph.node(id).input(0))
                   : (uses.empty() ? std::nullopt : std::optional(uses[0].node));
    if (!next || graph.node(*next).op.is("Reshape")) return false;
    if (needs_channels_first(graph.node(*next).op)) return true;
    id = *next;
  }
  return false;
}

// That operator takes only channels last, and is worth its two Transposes.
bool is_beside_group_norm(const graph::Graph& graph, NodeId id) {
  return std::ranges::any_of(neighbours(graph, id), [&](NodeId other) {
    return graph.node(other).op.type.ends_with("GroupNorm");
  });
}

void check_layout_transposes(const Evidence& evidence, Findings& findings) {
  std::vector<NodeId> nodes =
      select_nodes(evidence, [](const graph::Node& node, const placement::PlacedNode& placed) {
        return placed.on_cuda() && moves_channels(node.op);
      });
  std::erase_if(nodes, [&](NodeId id) {
    return !serves_a_layer(evidence.graph(), id) || is_beside_group_norm(evidence.graph(), id);
  });
  // One for the input and one for the output are the price of a channels-last interface.
  constexpr size_t kUnavoidable = 2;
  const double cost = time_of(evidence, nodes);
  if (nodes.empty() ||
      (nodes.size() <= kUnavoidable && severity_by_cost(evidence, cost) == Severity::Info))
    return;
  std::string remedy =
      "Keep one layout through the model (for TensorFlow, tf2onnx --inputs-as-nchw).";
  if (channels_last_may_help(evidence)) {
    remedy +=
        " Or run the convolutions channels last, so that ONNX Runtime can cancel the Transposes, "
        "and time both ways:\n";
    remedy += session_code("path", {{"prefer_nhwc", "1"}});
  }
  add(findings, kLayoutTransposes, severity_by_cost(evidence, cost), names_of(evidence, nodes),
      fmt::format("Switching between channels first and channels last ({}) takes {}.",
                  counted(std::ssize(nodes), "Transpose"), time_in_words(evidence, nodes)),
      remedy, cost, "layout Transposes");
}

}  // namespace

const Rule kLayoutTransposes{
    .about =
        {.code = "layout-transposes",
         .title = "Transposes between channels first and channels last",
         .finds =
             "Such Transposes beside convolutions, pooling and normalization, if there are more "
             "than two or they cost a tenth of the run.",
         .matters = "ONNX's convolutions are channels first. A model from TensorFlow, or one that "
                    "applies a LayerNorm over the channels, transposes around them, and each time "
                    "reads and writes the whole tensor.",
         .remedy = "Export in one layout, or, for a model with no CPU node on release 1.22 or "
                   "later, set the provider option `prefer_nhwc`.",
         .passes = {&passes::kTransposes}},
    .needs = Needs::Edges,
    .check = check_layout_transposes};

}  // namespace ortdiag::findings
