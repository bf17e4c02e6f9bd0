#include <fmt/format.h>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/graph/patterns.hpp"

namespace ortdiag::findings {
namespace {

void check_decomposed_attention(const Evidence& evidence, Findings& findings) {
  std::vector<NodeId> nodes;
  int64_t layers = 0;
  double largest_scores = 0;
  for (NodeId id = 0; id < evidence.placement.nodes.size(); ++id) {
    const auto core = graph::match_attention_core(evidence.graph(), evidence.shapes, id);
    if (!core) continue;
    ++layers;
    nodes.push_back(core->scores);
    nodes.insert(nodes.end(), core->between.begin(), core->between.end());
    nodes.push_back(core->context);
    largest_scores = std::max(
        largest_scores, graph::bytes_of(evidence.sized.of(evidence.graph().node(id).output())));
  }
  if (layers == 0) return;
  // Short sequences lose only some launches, which `launch-bound` speaks of.
  constexpr double kLargeScores = 8e6;
  const double cost = time_of(evidence, nodes);
  const std::string size = largest_scores > 0 ? fmt::format(", and write scores of {} to memory",
                                                            format_bytes(largest_scores))
                                              : "";
  add(findings, kDecomposedAttention,
      largest_scores >= kLargeScores ? severity_by_cost(evidence, cost) : Severity::Info,
      names_of(evidence, nodes),
      fmt::format("{} left in pieces ({}). They take {}{}.",
                  counted(layers, "attention layer is", "attention layers are"),
                  count_op_types(evidence, nodes), time_in_words(evidence, nodes), size),
      "Use com.microsoft's MultiHeadAttention or Attention, or export at opset 23, which has "
      "Attention. Their kernels keep the scores on the chip.",
      cost, "attention in pieces");
}

}  // namespace

const Rule kDecomposedAttention{
    .about =
        {.code = "decomposed-attention",
         .title = "Attention in pieces",
         .finds =
             "A Softmax between two products of activations, with the scales, masks and Casts "
             "around it, after ONNX Runtime's fusions. It can be a warning from 8 MB of scores on.",
         .matters = "The scores grow with the square of the sequence, and each node reads and "
                    "writes them all. ONNX Runtime "
                    "fuses only one old spelling by itself.",
         .remedy = "Fuse each layer into one attention operator. It gains most in float16.",
         .passes = {&passes::kAttention}},
    .needs = Needs::Edges,
    .check = check_decomposed_attention};

}  // namespace ortdiag::findings
