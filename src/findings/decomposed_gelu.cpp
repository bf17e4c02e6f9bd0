#include "ortdiag/graph/patterns.hpp"
#include "spelled_layers.hpp"

namespace ortdiag::findings {
namespace {

void check_decomposed_gelu(const Evidence& evidence, Findings& findings) {
  const auto match = [&](NodeId id) {
    const auto layer = graph::match_gelu(evidence.graph(), evidence.shapes, id);
    return layer ? layer->nodes : std::vector<NodeId>();
  };
  report_spelled_layers(
      evidence, findings, kDecomposedGelu, "GELU", match,
      "Use the framework's own function (torch.nn.functional.gelu), and export at opset 20 or "
      "later, where it is one node. Leave graph_optimization_level at its default.");
}

}  // namespace

const Rule kDecomposedGelu{
    .about =
        {.code = "decomposed-gelu",
         .title = "GELU in pieces",
         .finds = "The arithmetic around an Erf or a Tanh that makes up a GELU, and that is still "
                  "apart after ONNX Runtime's fusions at the chosen level.",
         .matters =
             "Five to eight passes over a transformer's widest tensor take the place of one.",
         .remedy =
             "Export it as Gelu, which needs opset 20, or in the spelling that ONNX Runtime fuses.",
         .passes = {&passes::kGelu, &passes::kBiasGelu}},
    .needs = Needs::Edges,
    .check = check_decomposed_gelu};

}  // namespace ortdiag::findings
