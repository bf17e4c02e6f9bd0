#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

using graph::Matcher;
using graph::Node;

constexpr double kLargestHalf = 65504;

bool squares(const Matcher& m, const Node& node) {
  if (node.op.is("Pow")) return m.number(node.input(1)) == 2.0;
  return node.op.is("Mul") && node.input(0) == node.input(1);
}

// How many elements a reduction adds up for each result. 1 if that is unknown.
double terms_of(const Matcher& m, const Node& reduction) {
  const auto& in = m.shape(reduction.input(0));
  const auto& out = m.shape(reduction.output());
  if (!in || !out || graph::product(*out) == 0) return 1;
  return static_cast<double>(
      floor_div(graph::product(*in), graph::product(*out)).constant().value_or(1));
}

// Follows a tensor back through Casts, and notes whether it is float16 anywhere on the way.
const Node* source_behind_casts(const Matcher& m, const std::string& tensor, bool& passes_half) {
  passes_half = passes_half || m.dtype(tensor) == DType::Float16;
  const std::optional<NodeId> producer = m.graph.producer(tensor);
  const Node* node = producer ? &m.graph.node(*producer) : nullptr;
  while (node && node->op.is("Cast")) {
    passes_half = passes_half || m.dtype(node->input(0)) == DType::Float16;
    const std::optional<NodeId> before = m.graph.producer(node->input(0));
    node = before ? &m.graph.node(*before) : nullptr;
  }
  return node;
}

// The magnitude of the elements at which a sum or mean of their squares overflows. Empty for any
// other node.
std::optional<double> overflow_magnitude(const Matcher& m, const Node& node) {
  const bool sums_squares = node.op.is("ReduceSumSquare");
  if (!sums_squares && !node.op.is("ReduceSum") && !node.op.is("ReduceMean")) return std::nullopt;
  bool has_half_squares = false;
  const Node* source = source_behind_casts(m, node.input(0), has_half_squares);
  if (!sums_squares && (!source || !squares(m, *source))) return std::nullopt;
  const std::string& squared = sums_squares ? node.input(0) : source->input(0);
  const bool is_bounded =
      m.made_by(squared, "Tanh") || m.made_by(squared, "Sigmoid") || m.made_by(squared, "Softmax");
  if (is_bounded && terms_of(m, node) < kLargestHalf) return std::nullopt;
  const Node* cast = m.next(&node, "Cast");
  const bool has_half_result = m.dtype(cast ? cast->output() : node.output()) == DType::Float16 ||
                               m.dtype(node.output()) == DType::Float16;
  if (has_half_result && !node.op.is("ReduceMean"))
    return std::sqrt(kLargestHalf / std::max(terms_of(m, node), 1.0));
  const bool can_overflow = has_half_result || (has_half_squares && !sums_squares);
  return can_overflow ? std::optional(std::sqrt(kLargestHalf)) : std::nullopt;
}

void check_squares(const Evidence& evidence, Findings& findings) {
  const Matcher m{evidence.graph(), evidence.sized};
  std::vector<std::pair<double, NodeId>> risks;
  for (NodeId id = 0; id < evidence.placement.nodes.size(); ++id) {
    const std::optional<double> magnitude = overflow_magnitude(m, m.graph.node(id));
    if (magnitude && evidence.placement.nodes[id].on_cuda()) risks.emplace_back(*magnitude, id);
  }
  if (risks.empty()) return;
  std::ranges::sort(risks);
  std::vector<NodeId> nodes;
  for (const auto& [magnitude, id] : risks) nodes.push_back(id);
  // Activations often reach tens, and seldom hundreds.
  constexpr double kCommonMagnitude = 64;
  const double least = risks.front().first;
  add(findings, kFp16Overflow, least < kCommonMagnitude ? Severity::Warning : Severity::Info,
      names_of(evidence, nodes),
      fmt::format("{} adds up squares in float16, which overflows past 65504: here, once the "
                  "elements reach about {:.3g}.{} ONNX Runtime's CPU kernels hide this.",
                  node_label(evidence, nodes[0]), least,
                  nodes.size() > 1
                      ? fmt::format(" {} alike.", counted(std::ssize(nodes) - 1, "more node is",
                                                          "more nodes are"))
                      : ""),
      "Keep everything from the square to the root in float32, or use LayerNormalization or "
      "RMSNormalization, which add up in float32.");
}

// A mask's -3.4e38 becomes minus infinity in float16.
void check_masks(const Evidence& evidence, Findings& findings) {
  const Matcher m{evidence.graph(), evidence.shapes};
  const auto is_infinite = [&](const std::string& input) {
    return m.dtype(input) == DType::Float16 && std::isinf(m.number(input).value_or(0));
  };
  const std::vector<NodeId> nodes =
      select_nodes(evidence, [&](const Node& node, const placement::PlacedNode& /*placed*/) {
        return node.op.is("Mul") && std::ranges::any_of(node.inputs, is_infinite);
      });
  if (nodes.empty()) return;
  add(findings, kFp16Overflow, Severity::Warning, names_of(evidence, nodes),
      fmt::format("{} multiplies by a constant that has overflowed to infinity in float16. Where "
                  "the other factor is 0, that gives NaN.",
                  node_label(evidence, nodes[0])),
      "Use -65504 or -10000 for a mask in float16.");
}

void check_fp16_overflow(const Evidence& evidence, Findings& findings) {
  check_squares(evidence, findings);
  check_masks(evidence, findings);
}

}  // namespace

const Rule kFp16Overflow{
    .about = {.code = "fp16-overflow",
              .title = "float16 that can overflow",
              .finds = "Sums and means of squares that pass through float16, and products with a "
                       "float16 infinity. It reads the graph, not "
                       "your data: a sum is a warning if elements under 64 would overflow it.",
              .matters = "float16 ends at 65504. Past that a norm divides by infinity and gives "
                         "zeros or NaN, with no error. The CPU "
                         "provider computes in float32, so the fault shows only on a GPU.",
              .remedy = "Keep those nodes in float32. `ortdiag compare FLOAT32 FLOAT16 --input "
                        "...` rounds as a GPU does, and names the first tensor that differs."},
    .needs = Needs::Edges,
    .check = check_fp16_overflow};

}  // namespace ortdiag::findings
