// Each float32 node that can computes in float16 between Casts, and the Casts between two such
// nodes then cancel.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "masks.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/graph/signature.hpp"
#include "precision.hpp"

namespace ortdiag::passes {
namespace {

constexpr double kLargestHalf = 65504;
// Other inputs will give larger values than those that were tried.
constexpr double kHeadroom = 8;
// Far enough down to mask anything, and two such masks still add up to a finite number.
constexpr double kHalfMask = -30000;

// Whisper's encoder, which is commonly run in float16, has single values that are off by 6%.
constexpr double kTolerance = 0.1;

constexpr const char* kMayOverflow = "its values come too near float16's limit";
constexpr const char* kLosesPrecision = "float16 is too coarse for what it computes";
constexpr const char* kHasNoKernel = "CUDA has no float16 kernel for it";

TypedOperation with_all_halved(TypedOperation typed) {
  std::ranges::replace(typed.inputs, DType::Float, DType::Float16);
  std::ranges::replace(typed.outputs, DType::Float, DType::Float16);
  return typed;
}

// The node's types in float16, if the standard allows them and CUDA has that kernel.
std::optional<TypedOperation> find_half_kernel(const Context& c, const Node& node) {
  const TypedOperation typed = c.shapes.typed(node);
  TypedOperation halved = with_all_halved(typed);
  const std::optional<graph::Signature> signature = graph::find_signature(node.op);
  if (signature) {
    const bool is_described =
        is_pure(node) && !node.op.has("dtype") && !node.op.is(Trait::Quantized);
    if (!is_described) return std::nullopt;
    if (!signature->accepts(halved) || !c.cuda_takes(halved))
      halved = signature->with_type(
          typed, std::ranges::find(typed.inputs, DType::Float) - typed.inputs.begin(),
          DType::Float16);
    if (!signature->accepts(halved)) return std::nullopt;
  } else if (node.op.type == "GroupNorm") {
    std::fill(halved.inputs.begin() + 1, halved.inputs.end(), DType::Float);
  } else if (!node.op.is(Trait::OneFloatType)) {
    return std::nullopt;
  }
  return c.cuda_takes(halved) ? std::optional(halved) : std::nullopt;
}

class Narrower {
 public:
  explicit Narrower(const Context& c)
      : c_(c),
        ranges_(measure_ranges(c)),
        masked_(find_masked_tensors(c)),
        halved_(c.graph.nodes().size()) {}

  void propose(Proposals& proposals) {
    const std::vector<bool> is_fragile = find_fragile_nodes(c_);
    for (const Node& node : c_.graph.nodes()) {
      if (!computes_in_float(node)) continue;
      const char* obstacle = is_fragile[c_.id_of(node)] ? kLosesPrecision : choose_types(node);
      if (obstacle) proposals.add(c_, node, Declined{obstacle});
    }
    drop_regions_without_gain();
    for (const Node& node : c_.graph.nodes()) {
      if (halved_[c_.id_of(node)]) proposals.add(c_, node, narrow(node));
      // The Cast back to float32 must not stay just to have its shape read.
      if (node.op.is(Trait::ReadsShape) && is_made_in_half(node.input(0))) {
        Patch patch = c_.patch(node);
        proposals.add(
            c_, node,
            patch.gives(patch.add(node.op, {patch.cast(node.input(0), DType::Float16)}, 1)));
      }
    }
  }

 private:
  bool computes_in_float(const Node& node) const {
    const auto is_float = [&](const std::string& tensor) {
      return c_.dtype(tensor) == DType::Float;
    };
    const auto is_plain = [&](const std::string& tensor) {
      return tensor.empty() || c_.shapes.of(tensor).is_plain_tensor();
    };
    const bool only_passes_on = node.op.is("Cast") || node.op.is("CastLike") ||
                                node.op.is(Trait::ReadsShape) || node.has_subgraphs();
    return !only_passes_on && std::ranges::any_of(node.inputs, is_float) &&
           std::ranges::all_of(node.inputs, is_plain) &&
           std::ranges::all_of(node.outputs, is_plain);
  }

  double magnitude_of(const std::string& tensor) const {
    if (c_.dtype(tensor) != DType::Float) return 0;
    // A constant is the same for all inputs, and needs no headroom.
    if (const graph::Constant* constant = c_.graph.constant(tensor)) {
      if (c_.skips_reading(*constant)) return 0;
      const graph::Range range = constant->range();
      return std::max(range.most, range.least < kMaskValue ? 0 : -range.least) / kHeadroom;
    }
    const auto measured = ranges_.find(tensor);
    return measured == ranges_.end() ? 0 : measured->second;
  }

  bool may_overflow(const Node& node) const {
    double largest = 0;
    for (const std::string& input : node.inputs) largest = std::max(largest, magnitude_of(input));
    // The kernels of the skip norms add up each square, divided by the width, in the tensor's type.
    const std::optional<Exprs>& shape = c_.shape(node.input(0));
    if (node.op.type.starts_with("Skip") && shape && !shape->empty())
      largest = std::max(largest, largest * largest / shape->back().least());
    for (const std::string& output : node.outputs)
      largest = std::max(largest, magnitude_of(output));
    return largest * kHeadroom > kLargestHalf;
  }

  // Returns why the node must stay in float32, or null.
  const char* choose_types(const Node& node) {
    std::optional<TypedOperation> halved = find_half_kernel(c_, node);
    if (!halved || (c_.on_cpu(node) && !c_.obstacle(node))) return kHasNoKernel;
    const auto is_masked = [&](const std::string& output) { return masked_.contains(output); };
    const bool meets_mask =
        std::ranges::any_of(node.outputs, is_masked) || std::ranges::any_of(node.inputs, is_masked);
    if (meets_mask && !c_.options.may_assume) return kLosesPrecision;
    if (may_overflow(node)) return kMayOverflow;
    halved_[c_.id_of(node)] = std::move(halved);
    return nullptr;
  }

  bool is_made_in_half(const std::string& tensor) const {
    const std::optional<NodeId> producer = c_.graph.producer(tensor);
    return producer && halved_[*producer] && c_.dtype(tensor) == DType::Float;
  }

  // Between two Casts, only a layer with real work or with weights, or one that then finds a
  // kernel, pays for them.
  bool gains(const Node& node) const {
    const bool reads_table = node.op.is(Trait::TakesIndices) && c_.graph.constant(node.input(0)) &&
                             !c_.is_small(node.input(0));
    return node.op.is(Trait::MatrixProduct) || node.op.is(Trait::Convolution) ||
           node.op.is(Trait::Attention) || reads_table || c_.on_cpu(node);
  }

  void drop_regions_without_gain() {
    std::vector<NodeId> pending;
    std::vector<bool> is_reached(halved_.size());
    const auto reach = [&](NodeId id) {
      if (!halved_[id] || is_reached[id]) return;
      is_reached[id] = true;
      pending.push_back(id);
    };
    for (const Node& node : c_.graph.nodes()) {
      if (gains(node)) reach(c_.id_of(node));
    }
    while (!pending.empty()) {
      const Node& node = c_.graph.node(pending.back());
      pending.pop_back();
      for (const std::string& input : node.inputs) {
        if (is_made_in_half(input)) reach(*c_.graph.producer(input));
      }
      for (const std::string& output : node.outputs) {
        if (!is_made_in_half(output)) continue;
        for (const graph::Use& use : c_.graph.uses(output)) reach(use.node);
      }
    }
    for (NodeId id = 0; id < halved_.size(); ++id) {
      if (!is_reached[id]) halved_[id].reset();
    }
  }

  std::string half_constant(Patch& patch, const std::string& tensor,
                            const graph::Constant& constant) {
    if (!c_.skips_reading(constant) && constant.range().least < kMaskValue) {
      patch.assumption = kMaskAssumption;
      std::vector<double> values = numbers(constant.read()->view());
      for (double& value : values) value = std::isinf(value) ? value : std::max(value, kHalfMask);
      return patch.constant(DType::Float16, constant.shape(), values);
    }
    std::string name = tensor + "/float16";
    while (c_.shapes.tensors.contains(name)) name += '_';
    std::shared_ptr<const graph::Constant>& half = half_constants_[name];
    // ONNX Runtime can only run what is converted beforehand.
    if (!half) half = constant.in_float16(!c_.options.services.run_for_maxima);
    patch.constants.emplace_back(name, half);
    return name;
  }

  std::string half_input(Patch& patch, const std::string& tensor) {
    if (const graph::Constant* constant = c_.graph.constant(tensor))
      return half_constant(patch, tensor, *constant);
    if (masked_.contains(tensor) && !is_made_in_half(tensor)) {
      patch.assumption = kMaskAssumption;
      return patch.cast(patch.add("Max", {tensor, patch.scalar(DType::Float, kHalfMask)}),
                        DType::Float16);
    }
    const Node* cast = c_.made_by(tensor, "Cast");
    const bool can_skip = cast && has_element_access(c_.dtype(cast->input(0))) &&
                          c_.dtype(cast->input(0)) != DType::Bfloat16;
    return patch.cast(can_skip ? cast->input(0) : tensor, DType::Float16);
  }

  Patch narrow(const Node& node) {
    const TypedOperation& halved = *halved_[c_.id_of(node)];
    Patch patch = c_.patch(node);
    patch.is_asked_for = true;
    std::vector<std::string> inputs = node.inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (halved.inputs[i] != c_.dtype(inputs[i])) inputs[i] = half_input(patch, inputs[i]);
    }
    Operation op = node.op;
    for (auto& [name, value] : op.attributes) {
      float* real = std::get_if<float>(&value);
      if (real && *real < kMaskValue && !std::isinf(*real)) *real = kHalfMask;
    }
    std::vector<std::string> results = patch.add(op, inputs, node.outputs.size());
    for (size_t i = 0; i < results.size(); ++i) {
      if (node.outputs[i].empty()) patch.omit_outputs({i});
    }
    for (size_t i = 0; i < results.size(); ++i) {
      if (halved.outputs[i] != c_.dtype(node.outputs[i]))
        results[i] = patch.cast(results[i], DType::Float);
    }
    return patch.gives(results);
  }

  const Context& c_;
  std::unordered_map<std::string, double> ranges_;
  std::unordered_set<std::string> masked_;
  std::vector<std::optional<TypedOperation>> halved_;  // For each node that is to change.
  std::unordered_map<std::string, std::shared_ptr<const graph::Constant>> half_constants_;
};

void narrow_floats(const Context& c, Proposals& proposals) { Narrower(c).propose(proposals); }

void note_halves(const Outcome& outcome, Notes& notes) {
  if (!outcome.options.passes.contains(&kFp16)) return;
  std::map<std::string, std::vector<std::string>> kept;
  for (const Refusal& refusal : outcome.result.refusals_of(kFp16))
    kept[refusal.why].push_back(refusal.node);
  for (const auto& [why, nodes] : kept) {
    notes.emplace_back(fmt::format("{} in float32, such as '{}': {}.",
                                   counted(std::ssize(nodes), "node stays", "nodes stay"),
                                   nodes.front(), why));
  }
  if (outcome.result.changes_by(kFp16) == 0) {
    notes.emplace_back(
        "--fp16 changed nothing: no float32 convolution, matrix product or attention could take "
        "it.");
  } else {
    notes.emplace_back(
        "What overflows or loses precision is found only by verification's runs, so give them real "
        "data of your longest size with --input.");
  }
}

}  // namespace

const Pass kFp16{.name = "fp16",
                 .summary = "Computes in float16 what is safe to, and converts the weights.",
                 .goal = Goal::Narrow,
                 .opt_in = {"--fp16",
                            "Convert weights and arithmetic to float16, and keep the inputs' and "
                            "outputs' types. This changes results",
                            "float16", kTolerance},
                 .propose = narrow_floats,
                 .add_notes = note_halves,
                 .details = R"md(
These stay in float32, and the summary counts them:

- nodes with no float16 kernel on CUDA;
- nodes whose values, in verification's runs, come within 8 times of float16's limit;
- squares, sums, Exp and tiny epsilons, as far as the node that brings the data back into range;
- positions, angles and coordinates;
- arithmetic with no convolution, product or table in it, which would not pay for its Casts.

The result is for CUDA: ONNX Runtime's CPU provider can crash as it optimizes some float16 models,
and `--python` does not load it there. A bias that grows with position, as ALiBi's does, is rounded,
so its error grows with the length: about 1% at 512 tokens and 10% at 2,048. A mask's -3.4e38
becomes -30,000, in an input too. With `--no-verify` nothing runs, so an overflow that depends on
the data is not found, and weights are converted as they are written.
)md",
                 .example = {18, R"(
g (float[N, 2] x) => (y) <float[2, 2] w = {1, 2, 3, 4}> {
  product = MatMul(x, w)
  y = Relu(product)
}
)"}};

}  // namespace ortdiag::passes
