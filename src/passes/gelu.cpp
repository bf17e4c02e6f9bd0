// Five to nine nodes become one Gelu. Below opset 20, ONNX Runtime fuses the usual spellings by
// itself.
#include "context.hpp"
#include "ortdiag/graph/patterns.hpp"

namespace ortdiag::passes {
namespace {

Rewrite fuse_gelu(const Context& c, const Node& node) {
  const std::optional<graph::Gelu> gelu =
      c.opset() >= 20 ? graph::match_gelu(c.graph, c.shapes, c.id_of(node)) : std::nullopt;
  if (!gelu) return NoMatch{};
  Patch patch = c.patch(c.graph.node(gelu->nodes.back()));
  patch.absorbed = gelu->nodes;
  return patch.gives(
      patch.add("Gelu", {gelu->input}, {{"approximate", gelu->uses_tanh ? "tanh" : "none"}}));
}

}  // namespace

const Pass kGelu{.name = "gelu",
                 .summary = "Fuses Gelu, from opset 20 on.",
                 .propose = each_node<fuse_gelu>,
                 .details = R"md(
Below that opset, ONNX Runtime fuses the usual spellings itself.
)md",
                 .example = {20, R"(
g (float[N] x) => (y) <float one = {1}, float half = {0.5}, float root2 = {1.4142135}> {
  scaled = Div(x, root2)
  curve = Erf(scaled)
  shifted = Add(curve, one)
  product = Mul(x, shifted)
  y = Mul(product, half)
}
)"}};

}  // namespace ortdiag::passes
