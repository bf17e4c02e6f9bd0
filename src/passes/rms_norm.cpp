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
                    .propose = each_node<fuse_rms_norm>};

}  // namespace ortdiag::passes
