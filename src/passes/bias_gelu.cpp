// Gelu(x + bias) -> one kernel, at any opset.
#include "ortdiag/graph/patterns.hpp"
#include "projection.hpp"

namespace ortdiag::passes {
namespace {

Rewrite fuse_bias_gelu(const Context& c, const Node& node) {
  const bool is_operator = node.op.is("Gelu");
  const std::optional<graph::Gelu> gelu =
      is_operator ? graph::Gelu{{{c.id_of(node)}, node.input(0)},
                                node.op.text("approximate", "none") == "tanh"}
                  : graph::match_gelu(c.graph, c.shapes, c.id_of(node));
  if (!gelu) return NoMatch{};
  const auto biased = split_off_bias(c, gelu->input);
  if (is_operator && (!biased || !c.only_reader(gelu->input))) return NoMatch{};
  const DType dtype = c.dtype(gelu->input);
  const char* exact = biased ? "BiasGelu" : "Gelu";
  const Operation op{std::string(kMicrosoftDomain), gelu->uses_tanh ? "FastGelu" : exact, 1};
  if ((dtype != DType::Float && dtype != DType::Float16) ||
      !c.cuda_takes({op, std::vector(biased ? 2 : 1, dtype), {dtype}}))
    return NoMatch{};
  if (c.shape(gelu->input).value_or(Exprs()).empty()) return NoMatch{};
  Patch patch = c.patch(c.graph.node(gelu->nodes.back()));
  patch.absorbed = gelu->nodes;
  patch.is_asked_for = true;
  return patch.gives(patch.add(
      op, biased ? std::vector{biased->first, biased->second} : std::vector{gelu->input}, 1));
}

}  // namespace

const Pass kBiasGelu{.name = "bias-gelu",
                     .summary = "Fuses GELU, and the bias before it, at any opset.",
                     .goal = Goal::Fuse,
                     .opt_in = kFuseFlag,
                     .propose = each_node<fuse_bias_gelu>,
                     .example = {20, R"(
g (float[N, 2] x) => (y) <float[2] bias = {1, 2}> {
  biased = Add(x, bias)
  y = Gelu(biased)
}
)"}};

}  // namespace ortdiag::passes
