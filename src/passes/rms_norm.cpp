// Seven to nine nodes become one. Before opset 23 that is ONNX Runtime's own operator.
#include "norm_layer.hpp"

namespace ortdiag::passes {
namespace {

Rewrite fuse_rms_norm(const Context& c, const Node& node) {
  const std::optional<NormLayer> norm =
      node.op.is("ReduceMean") ? match_norm_layer(c, node) : std::nullopt;
  if (!norm || !norm->is_rms) return NoMatch{};
  const DType dtype = c.dtype(norm->input);
  const bool has_standard =
      c.opset() >= 23 &&
      c.cuda_takes({{"", "RMSNormalization", c.opset()}, {dtype, dtype}, {dtype}});
  Patch patch = c.patch(*norm->last);
  patch.absorbed = norm->nodes;
  patch.is_asked_for = true;
  return patch.gives(patch.add(has_standard ? "RMSNormalization" : "SimplifiedLayerNormalization",
                               {norm->input, norm->scale},
                               {{"axis", int64_t{-1}}, {"epsilon", norm->epsilon}}));
}

}  // namespace

const Pass kRmsNorm{.name = "rmsnorm",
                    .summary = "Fuses RMSNorm.",
                    .goal = Goal::Fuse,
                    .opt_in = kFuseFlag,
                    .propose = each_node<fuse_rms_norm>,
                    .example = {18, R"(
g (float[N, 2] x) => (y) <float two = {2}, float epsilon = {0.001}, float[2] w = {1, 2}, int64[1] last = {-1}> {
  squares = Pow(x, two)
  mean = ReduceMean(squares, last)
  padded = Add(mean, epsilon)
  root = Sqrt(padded)
  normal = Div(x, root)
  y = Mul(normal, w)
}
)"}};

}  // namespace ortdiag::passes
