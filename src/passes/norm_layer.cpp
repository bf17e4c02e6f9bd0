#include "norm_layer.hpp"

namespace ortdiag::passes {

std::optional<NormLayer> match_norm_layer(const Context& c, const Node& anchor) {
  const Operation& op = anchor.op;
  const NodeId id = c.id_of(anchor);
  bool is_rms = op.is("RMSNormalization") || op.is("SimplifiedLayerNormalization");
  std::optional<graph::LayerNorm> norm;
  if ((is_rms || op.is("LayerNormalization")) && anchor.outputs.size() == 1) {
    norm = {{{id}, anchor.input(0)},
            op.integer("axis", -1),
            op.real("epsilon", 1e-5F),
            anchor.input(1),
            anchor.input(2)};
  } else if (op.is("ReduceMean")) {
    norm = graph::match_layer_norm(c.graph, c.shapes, id);
    is_rms = !norm;
    if (is_rms) norm = graph::match_rms_norm(c.graph, c.shapes, id);
  }
  const Exprs shape = norm ? c.shape(norm->input).value_or(Exprs()) : Exprs();
  if (shape.empty() || (norm->axis != -1 && norm->axis != std::ssize(shape) - 1))
    return std::nullopt;
  const DType dtype = c.dtype(norm->input);
  const Node& last = c.graph.node(norm->nodes.back());
  const auto is_parameter = [&](const std::string& tensor) {
    return c.graph.constant(tensor) && c.shape(tensor) == Exprs{shape.back()} &&
           c.dtype(tensor) == dtype;
  };
  if ((dtype != DType::Float && dtype != DType::Float16) || c.dtype(last.output()) != dtype)
    return std::nullopt;
  if (!is_parameter(norm->scale) || (!norm->bias.empty() && !is_parameter(norm->bias)))
    return std::nullopt;
  return NormLayer{std::move(*norm), is_rms, &last};
}

}  // namespace ortdiag::passes
