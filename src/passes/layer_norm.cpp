// Up to nine nodes become one LayerNormalization. Below opset 17, ONNX Runtime fuses the usual
// spelling by itself.
#include "context.hpp"
#include "ortdiag/graph/patterns.hpp"

namespace ortdiag::passes {
namespace {

Rewrite fuse_layer_norm(const Context& c, const Node& node) {
  if (c.opset() < 17 || !node.op.is("ReduceMean")) return NoMatch{};
  const std::optional<graph::LayerNorm> norm =
      graph::match_layer_norm(c.graph, c.shapes, c.id_of(node));
  // It keeps its statistics in float32.
  if (!norm || c.dtype(norm->input) == DType::Double) return NoMatch{};
  const Exprs& shape = *c.shape(norm->input);
  const std::optional<Shape> normalized = graph::constants({shape.end() + norm->axis, shape.end()});
  constexpr int64_t kLongestAddedScale = 4096;
  if (!normalized || (norm->scale.empty() && element_count(*normalized) > kLongestAddedScale))
    return NoMatch{};

  // ONNX Runtime leaves this form alone, so fusing it would bring in a weakness of its kernel.
  constexpr int kKnownStableRelease = 30;
  if (norm->scale.empty() && c.options.release->number() < kKnownStableRelease)
    return Declined{"that release's CPU kernel may lose the variance where the mean is large"};

  Patch patch = c.patch(c.graph.node(norm->nodes.back()));
  patch.absorbed = norm->nodes;
  const std::string scale =
      norm->scale.empty() ? patch.constant(c.dtype(norm->input), *normalized, {1}) : norm->scale;
  return patch.gives(patch.add("LayerNormalization", {norm->input, scale, norm->bias},
                               {{"axis", norm->axis}, {"epsilon", norm->epsilon}}));
}

}  // namespace

const Pass kLayerNorm{.name = "layernorm",
                      .summary = "Fuses LayerNormalization, from opset 17 on.",
                      .propose = each_node<fuse_layer_norm>,
                      .details = R"md(
Below that opset, ONNX Runtime fuses the usual spelling itself. A layer with no scale is fused only
for release 1.30 or later.
)md",
                      .example = {18, R"(
g (float[N, 2] x) => (y) <int64[1] last = {-1}, float eps = {0.001}, float[2] gamma = {1, 3}> {
  mean = ReduceMean(x, last)
  centred = Sub(x, mean)
  squares = Mul(centred, centred)
  variance = ReduceMean(squares, last)
  padded = Add(variance, eps)
  deviation = Sqrt(padded)
  normal = Div(centred, deviation)
  y = Mul(normal, gamma)
}
)"}};

}  // namespace ortdiag::passes
