// Computes what is the same on every run. ONNX Runtime does so too on loading, but the other passes
// need the values.
#include <algorithm>

#include "context.hpp"

namespace ortdiag::passes {
namespace {

constexpr double kMostGrowth = 16 << 10;
constexpr double kLargestOperand = 4 << 20;

class Folder {
 public:
  explicit Folder(const Context& c) : c_(c) {}

  Rewrite fold(const Node& node) {
    // Quantized weights stay small, and TensorRT reads their scales from these nodes.
    if (!is_pure(node) || node.op.is(Trait::Quantizes)) return NoMatch{};
    if (is_blank_in_trial(node)) return blank_result(node);
    if (!is_worth_folding(node)) return NoMatch{};
    std::vector<const Tensor*> inputs;
    for (const std::string& input : node.inputs) {
      if (!inputs.emplace_back(input.empty() ? nullptr : find(input)->read()) && !input.empty())
        return NoMatch{};
    }
    std::optional<std::vector<Tensor>> outputs =
        c_.options.services.evaluate(c_.shapes.typed(node), inputs);
    if (!outputs) return NoMatch{};
    Patch patch = c_.patch(node);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      const auto& [name, constant] = patch.constants.emplace_back(
          node.outputs[i], std::make_shared<const graph::Constant>(std::move((*outputs)[i])));
      folded_[name] = constant.get();
    }
    return patch;
  }

 private:
  const graph::Constant* find(const std::string& tensor) const {
    const auto found = folded_.find(tensor);
    return found == folded_.end() ? c_.graph.constant(tensor) : found->second;
  }

  // Otherwise ONNX Runtime would compute and save the whole of it, when it places the trial's
  // result.
  bool is_blank_in_trial(const Node& node) const {
    const graph::Constant* weight =
        node.op.is("Transpose") ? c_.graph.constant(node.input(0)) : nullptr;
    return weight && c_.skips_reading(*weight) && c_.shapes.of(node.output()).fixed_shape();
  }

  Patch blank_result(const Node& node) const {
    const graph::Inferred& value = c_.shapes.of(node.output());
    Patch patch = c_.patch(node);
    return patch.gives(patch.blank_weight(node.output(), value.dtype, value.fixed_shape().value()));
  }

  // Old exporters write arange(n) as NonZero of ones.
  double most_elements(const Node& node, const Exprs& shape) const {
    if (!node.op.is("NonZero")) return graph::product(shape).most();
    return shape.at(0).most() * static_cast<double>(find(node.input(0))->count());
  }

  bool is_worth_folding(const Node& node) const {
    double freed = 0;
    for (const std::string& input : node.inputs) {
      if (input.empty()) continue;
      const graph::Constant* constant = find(input);
      if (!constant || !has_element_access(constant->dtype()) ||
          static_cast<double>(constant->bytes()) > kLargestOperand)
        return false;
      if (c_.only_reader(input))
        freed += static_cast<double>(constant->bytes()) /
                 static_cast<double>(std::ranges::count(node.inputs, input));
    }
    double made = 0;
    for (const std::string& output : node.outputs) {
      if (output.empty()) continue;
      const graph::Inferred& value = c_.shapes.of(output);
      if (!value.is_plain_tensor() || !has_element_access(value.dtype) || !value.shape)
        return false;
      made += most_elements(node, *value.shape) * bits(value.dtype) / 8;
    }
    return made <= freed + kMostGrowth && !node.op.is("Identity");
  }

  const Context& c_;
  std::unordered_map<std::string, const graph::Constant*> folded_;
};

void fold_constants(const Context& c, Proposals& proposals) {
  Folder folder(c);
  for (const Node& node : c.graph.nodes()) proposals.add(c, node, folder.fold(node));
}

}  // namespace

const Pass kConstants{.name = "constants",
                      .summary = "Computes nodes whose inputs are all constant.",
                      .prepares_others = true,
                      .propose = fold_constants,
                      .details = R"md(
Each input may have 4 MiB, and the file may grow by 16 KiB for each node. It never computes a random
operator, a quantized weight, or an initializer that a caller can replace.
)md",
                      .example = {18, R"(
g (float[N] x) => (y) <float width = {64}> {
  root = Sqrt(width)
  y = Div(x, root)
}
)"}};

}  // namespace ortdiag::passes
