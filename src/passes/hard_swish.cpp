// x * Clip(x + 3, 0, 6) / 6 -> HardSwish(x), as PaddlePaddle's exporter spells it. Before opset 14
// that is x * HardSigmoid(x).
#include "context.hpp"

namespace ortdiag::passes {
namespace {

// The other operand of a node that has that scalar as one. A scalar with axes could add some to the
// result.
const std::string* operand_beside(const Context& c, const Node* node, double value) {
  for (size_t i = 0; node && i < 2; ++i) {
    const std::string& other = node->input(1 - i);
    if (c.number(node->input(i)) == value && c.same_shape(other, node->output())) return &other;
  }
  return nullptr;
}

bool clips_to_six(const Context& c, const Node& clip) {
  if (c.opset() < 11) return clip.op.real("min", -1) == 0 && clip.op.real("max", 0) == 6;
  return c.number(clip.input(1)) == 0.0 && c.number(clip.input(2)) == 6.0;
}

// The node after this one, if it takes a sixth of its result.
const Node* next_sixth(const Context& c, const Node* node) {
  if (const Node* quotient = c.next(node, "Div"))
    return operand_beside(c, quotient, 6) == &quotient->input(0) ? quotient : nullptr;
  const Node* product = c.next(node, "Mul");
  return operand_beside(c, product, static_cast<float>(1.0 / 6)) ? product : nullptr;
}

Rewrite fuse_hard_swish(const Context& c, const Node& clip) {
  const Node* sum =
      clip.op.is("Clip") && clips_to_six(c, clip) ? c.made_by(clip.input(0), "Add") : nullptr;
  const std::string* x = operand_beside(c, sum, 3);
  if (!x || c.next(sum, "Clip") != &clip) return NoMatch{};
  if (c.dtype(*x) != DType::Float && c.dtype(*x) != DType::Float16) return NoMatch{};

  const Node* sixth_first = next_sixth(c, &clip);
  const Node* gate = sixth_first ? sixth_first : &clip;
  const Node* product = c.next(gate, "Mul");
  const bool is_swish = product && Context::other_input(*product, gate->output()) == *x;
  const Node* last = sixth_first;
  if (is_swish) last = sixth_first ? product : next_sixth(c, product);
  if (!last) return NoMatch{};

  Patch patch = c.patch(*last);
  patch.absorbed = {c.id_of(*sum), c.id_of(clip)};
  // ONNX Runtime expands HardSwish into the other form where CUDA has no kernel for it.
  if (is_swish && c.opset() >= 14) return patch.gives(patch.add("HardSwish", {*x}));
  const std::string hard = patch.add("HardSigmoid", {*x}, {{"alpha", 1.0F / 6}, {"beta", 0.5F}});
  return patch.gives(is_swish ? patch.add("Mul", {*x, hard}) : hard);
}

}  // namespace

const Pass kHardSwish{.name = "hard-swish",
                      .summary = "Fuses HardSwish and HardSigmoid.",
                      .propose = each_node<fuse_hard_swish>,
                      .example = {18, R"(
g (float[N] x) => (y) <float zero = {0}, float three = {3}, float six = {6}> {
  shifted = Add(x, three)
  gate = Clip(shifted, zero, six)
  product = Mul(x, gate)
  y = Div(product, six)
}
)"}};

}  // namespace ortdiag::passes
