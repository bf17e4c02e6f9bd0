// Each float64 node computes in float32 between Casts, and the Casts between two such nodes then
// cancel. Most GPUs do float64 at a 32nd or a 64th of the rate.
#include <fmt/format.h>

#include <algorithm>

#include "context.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::passes {
namespace {

Rewrite narrow_doubles(const Context& c, const Node& node) {
  const auto is_double = [&](const std::string& tensor) {
    return c.dtype(tensor) == DType::Double;
  };
  if (!is_pure(node) || std::ranges::none_of(node.inputs, is_double) || node.op.is("Identity") ||
      node.op.is("Shape") || node.op.is("Size"))
    return NoMatch{};
  Patch patch = c.patch(node);
  if (node.op.is("Cast")) {
    const Node* widening = c.made_by(node.input(0), "Cast");
    if (!widening || c.dtype(node.output()) != DType::Float) return NoMatch{};
    return patch.gives(patch.cast(widening->input(0), DType::Float));
  }
  const auto is_plain = [&](const std::string& tensor) {
    return c.shapes.of(tensor).is_plain_tensor();
  };
  if (!std::ranges::all_of(node.inputs, is_plain) || !std::ranges::all_of(node.outputs, is_plain))
    return NoMatch{};
  if (node.op.is("CastLike") || node.op.is("BitCast") || node.op.has("dtype") ||
      node.op.has("output_datatype"))
    return NoMatch{};
  // A size that is rounded otherwise changes a shape.
  if (c.shapes.of(node.output()).elements) return NoMatch{};
  // Integers go through float64 because float32 does not hold them.
  const Node* cast = c.made_by(node.input(0), "Cast");
  const bool only_carries = !node.op.is(Trait::Elementwise) || node.op.is("Sub") ||
                            std::ranges::none_of(node.outputs, is_double) || c.next(&node, "Cast");
  if (cast && !is_floating(c.dtype(cast->input(0))) &&
      !holds_every_value(DType::Float, c.dtype(cast->input(0))) && only_carries)
    return NoMatch{};

  std::vector<std::string> inputs = node.inputs;
  for (std::string& input : inputs) {
    if (!is_double(input)) continue;
    const Tensor* constant = c.constant(input);
    input = constant ? patch.constant(DType::Float, constant->shape, numbers(constant->view()))
                     : patch.cast(input, DType::Float);
  }
  std::vector<std::string> results = patch.add(node.op, inputs, node.outputs.size());
  for (size_t i = 0; i < results.size(); ++i) {
    if (is_double(node.outputs[i])) results[i] = patch.cast(results[i], DType::Double);
  }
  return patch.gives(results);
}

bool has_doubles(const graph::Graph& graph) {
  const auto casts_to_double = [](const Node& node) {
    return dtype_from_onnx(node.op.integer("to")) == DType::Double;
  };
  const auto is_double = [](const auto& entry) { return entry.second.dtype == DType::Double; };
  return std::ranges::any_of(graph.nodes(), casts_to_double) ||
         std::ranges::any_of(graph.values, is_double);
}

void note_doubles(const Outcome& outcome, Notes& notes) {
  const auto offer = outcome.offers.find(&kFp32);
  if (offer == outcome.offers.end()) return;
  notes.emplace_back(fmt::format(
      "{} in float64, which is slow on most GPUs. {} narrows that.",
      counted(std::ssize(offer->second), "node computes", "nodes compute"), kFp32.opt_in.flag));
}

}  // namespace

const Pass kFp32{
    .name = "fp32",
    .summary = "Computes in float32 what the model does in float64.",
    .opt_in = {"--fp64-to-fp32",
               "Compute in float32 what the model does in float64. This changes results",
               "no float64", 1e-2, has_doubles},
    .propose = each_node<narrow_doubles>,
    .add_notes = note_doubles,
    .example = {18, R"(
g (float[N] x) => (y) {
  wide = Cast<to = 11>(x)
  power = Exp(wide)
  y = Cast<to = 1>(power)
}
)"}};

}  // namespace ortdiag::passes
