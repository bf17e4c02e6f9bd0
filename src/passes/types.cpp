// op(x) -> Cast(op(Cast(x))), through a type that has a kernel and gives the same result.
#include <algorithm>

#include "context.hpp"
#include "ortdiag/graph/signature.hpp"

namespace ortdiag::passes {
namespace {

bool gives_same_result(const Operation& op, DType given, DType carrier) {
  if (!op.domain.empty() || !holds_every_value(carrier, given)) return false;
  // The CPU computes these in float32 too.
  if (is_floating(given) && bits(given) == 16)
    return carrier == DType::Float && !op.is("BitCast") && !op.has("dtype") &&
           !op.is(Trait::Quantizes);
  if (op.is("Resize"))
    return op.text("mode", "nearest") == "nearest" &&
           op.text("coordinate_transformation_mode", "") != "tf_crop_and_resize";
  if (op.is(Trait::Picks)) return op.text("reduction", "none") == "none";
  return op.is(Trait::Wraps) && !is_floating(carrier);
}

bool can_cast(const Context& c, DType from, DType to) {
  return c.cuda_takes({{"", "Cast", c.opset(), {{"to", static_cast<int64_t>(to)}}}, {from}, {to}});
}

Patch through(const Context& c, const Node& node, const TypedOperation& changed) {
  Patch patch = c.patch(node);
  std::vector<std::string> inputs = node.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = patch.cast(inputs[i], changed.inputs[i]);
  std::vector<std::string> results = patch.add(node.op, inputs, node.outputs.size());
  for (size_t i = 0; i < results.size(); ++i) {
    if (changed.outputs[i] != c.dtype(node.outputs[i]))
      results[i] = patch.cast(results[i], c.dtype(node.outputs[i]));
  }
  return patch.gives(results);
}

Rewrite pass_through_type(const Context& c, const Node& node) {
  const std::optional<placement::Fallback> obstacle =
      is_pure(node) && !node.op.is("Cast") ? c.obstacle(node) : std::nullopt;
  const std::optional<graph::Signature> signature =
      obstacle ? graph::find_signature(node.op) : std::nullopt;
  const auto is_tensor = [&](const std::string& input) {
    return c.shapes.of(input).is_plain_tensor();
  };
  if (!signature || obstacle->reason != placement::Reason::NoKernelForType ||
      !std::ranges::all_of(node.inputs, is_tensor))
    return NoMatch{};
  // Lengths are cheaper to work on where they are.
  if (c.shapes.of(node.input(0)).elements) return NoMatch{};

  for (const DType carrier :
       {DType::Uint8, DType::Int32, DType::Float, DType::Int64, DType::Double}) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const DType given = c.dtype(node.inputs[i]);
      if (given == carrier || !gives_same_result(node.op, given, carrier)) continue;
      const TypedOperation changed = signature->with_type(c.shapes.typed(node), i, carrier);
      if (signature->accepts(changed) && c.cuda_takes(changed) && can_cast(c, given, carrier) &&
          can_cast(c, carrier, given))
        return through(c, node, changed);
    }
  }
  return Declined{"no type with a kernel gives exactly the same result"};
}

}  // namespace

const Pass kTypes{
    .name = "types",
    .summary = "Takes an operator through a type that has a kernel, where that is exact.",
    .goal = Goal::RemoveFallbacks,
    .propose = each_node<pass_through_type>,
    .example = {18, R"(
g (int32[N, 4] x) => (y) {
  a = Neg(x)
  b = ArgMax(a)
  y = Neg(b)
}
)"}};

}  // namespace ortdiag::passes
