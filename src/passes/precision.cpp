#include "precision.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace ortdiag::passes {
namespace {

constexpr double kLeastNormalHalf = 0x1p-14;
// A smaller constant is a scale or a table of frequencies, not a layer's weights.
constexpr int64_t kFewestWeights = 256;

bool is_one_of(const Operation& op, std::initializer_list<std::string_view> types) {
  return std::ranges::find(types, op.type) != types.end();
}

// The tensors that come from float inputs or from weights. The others are masks, positions and
// angles.
std::unordered_set<std::string> find_activations(const Context& c) {
  std::unordered_set<std::string> activations;
  const auto is_activation = [&](const std::string& tensor) {
    if (const graph::Constant* constant = c.graph.constant(tensor))
      return constant->count() >= kFewestWeights && constant->shape().size() > 1 &&
             c.dtype(tensor) != DType::Int64 && c.dtype(tensor) != DType::Bool;
    if (c.graph.producer(tensor)) return activations.contains(tensor);
    return is_floating(c.dtype(tensor)) || c.dtype(tensor) == DType::Uint8;
  };
  for (const Node& node : c.graph.nodes()) {
    const bool passes_on =
        node.has_subgraphs() ||
        (!node.op.is(Trait::ReadsShape) && std::ranges::any_of(node.inputs, is_activation));
    if (passes_on) activations.insert(node.outputs.begin(), node.outputs.end());
  }
  return activations;
}

// Its result may be far larger or smaller than its input.
bool widens_range(const Context& c, const Node& node) {
  if (node.op.is("Mul") && node.input(0) == node.input(1)) return true;
  if (node.op.is("Pow")) return c.number(node.input(1)) != 3.0;  // GELU's cube goes into a Tanh.
  if (node.op.is(Trait::Reduces))
    return !is_one_of(node.op, {"ReduceMean", "ReduceMax", "ReduceMin"});
  const auto is_epsilon = [&](const std::string& input) {
    const double magnitude = std::abs(c.number(input).value_or(0));
    return magnitude > 0 && magnitude < kLeastNormalHalf;
  };
  return is_one_of(node.op, {"Exp", "CumSum", "Reciprocal"}) ||
         std::ranges::any_of(node.inputs, is_epsilon);
}

// From a square, a sum or an epsilon to the node that brings the data back into range, such as a
// norm's Div.
void mark_wide_ranges(const Context& c, std::vector<bool>& is_fragile) {
  std::unordered_set<std::string> wide;
  const auto is_wide = [&](const std::string& input) { return wide.contains(input); };
  const auto is_other_data = [&](const std::string& input) {
    return c.dtype(input) == DType::Float && !is_wide(input) && !c.graph.constant(input);
  };
  for (const Node& node : c.graph.nodes()) {
    const bool widens = c.dtype(node.output()) == DType::Float && widens_range(c, node);
    if (!widens && std::ranges::none_of(node.inputs, is_wide)) continue;
    const bool is_layer = node.op.is(Trait::MatrixProduct) || node.op.is(Trait::Convolution);
    is_fragile[c.id_of(node)] = !is_layer;
    const bool is_bounded = is_one_of(node.op, {"Tanh", "Sigmoid", "Log", "Softmax"});
    if (widens || (c.dtype(node.output()) == DType::Float && !is_layer && !is_bounded &&
                   std::ranges::none_of(node.inputs, is_other_data)))
      wide.insert(node.outputs.begin(), node.outputs.end());
  }
}

// Where a small error in an angle or a coordinate becomes a large one, and the arithmetic that
// leads there.
void mark_coordinates(const Context& c, std::vector<bool>& is_fragile) {
  std::unordered_set<std::string> exact;
  const auto is_exact = [&](const std::string& output) { return exact.contains(output); };
  for (const Node& node : std::views::reverse(c.graph.nodes())) {
    const bool truncates = node.op.is("Cast") && !is_floating(c.dtype(node.output()));
    const bool magnifies =
        truncates || is_one_of(node.op, {"Sin", "Cos", "Tan", "Floor", "Ceil", "Round", "Mod",
                                         "GridSample", "RoiAlign", "NonMaxSuppression"});
    const bool only_carries = node.op.is(Trait::Elementwise) || node.op.is(Trait::Picks);
    if (!magnifies && !(only_carries && std::ranges::any_of(node.outputs, is_exact))) continue;
    is_fragile[c.id_of(node)] = true;
    for (const std::string& input : node.inputs) {
      if (c.dtype(input) == DType::Float) exact.insert(input);
    }
  }
}

// The float inputs that are added to attention's scores. A caller masks with those as with a
// constant.
std::unordered_set<std::string> find_mask_inputs(const Context& c) {
  constexpr size_t kStandardMask = 3;
  constexpr size_t kContribBias = 5;
  std::unordered_set<std::string> added;
  for (const Node& node : std::views::reverse(c.graph.nodes())) {
    if (node.op.is("Softmax")) added.insert(node.input(0));
    const bool carries = node.op.is(Trait::Elementwise) || node.op.is(Trait::Picks);
    if (carries && added.contains(node.output()))
      added.insert(node.inputs.begin(), node.inputs.end());
    if (!node.op.is(Trait::Attention)) continue;
    added.insert(node.input(node.op.domain.empty() ? kStandardMask : kContribBias));
  }
  std::erase_if(added, [&](const std::string& tensor) {
    return c.dtype(tensor) != DType::Float || !c.graph.inputs.contains(tensor);
  });
  return added;
}

void add_probe(const Context& c, const Node& node, Patch& patch, const std::string& tensor,
               graph::Graph& probed) {
  std::string values = tensor;
  constexpr int kWhereOpset = 9;
  if (c.opset() >= kWhereOpset && !node.op.is(Trait::Convolution)) {
    const std::string is_masked =
        patch.add("Less", {tensor, patch.scalar(DType::Float, kMaskValue)});
    values = patch.add("Where", {is_masked, patch.scalar(DType::Float, 0), tensor});
  }
  probed.outputs.push_back(
      patch.add("ReduceMax", {patch.add("Abs", {values})}, {{"keepdims", int64_t{0}}}));
}

}  // namespace

std::vector<bool> find_fragile_nodes(const Context& c) {
  const std::unordered_set<std::string> activations = find_activations(c);
  std::vector<bool> is_fragile(c.graph.nodes().size());
  mark_wide_ranges(c, is_fragile);
  mark_coordinates(c, is_fragile);
  for (const Node& node : c.graph.nodes()) {
    if (!activations.contains(node.output())) is_fragile[c.id_of(node)] = true;
  }
  return is_fragile;
}

std::unordered_set<std::string> find_masked_tensors(const Context& c) {
  constexpr int64_t kLargestMask = 1 << 22;
  std::unordered_set<std::string> masked = find_mask_inputs(c);
  const auto is_masked = [&](const std::string& tensor) {
    const graph::Constant* constant = c.graph.constant(tensor);
    if (!constant) return masked.contains(tensor);
    return constant->dtype() == DType::Float && constant->count() <= kLargestMask &&
           !c.skips_reading(*constant) && constant->range().least < kMaskValue;
  };
  for (const Node& node : c.graph.nodes()) {
    const Tensor* fill = node.op.find<Tensor>("value");
    const bool fills_mask = fill && fill->dtype == DType::Float && !fill->data.empty() &&
                            element(fill->view(), 0) < kMaskValue;
    const bool carries = node.op.is(Trait::Elementwise) || node.op.is(Trait::Picks);
    if (fills_mask || (carries && std::ranges::any_of(node.inputs, is_masked)))
      masked.insert(node.output());
  }
  return masked;
}

std::unordered_map<std::string, double> measure_ranges(const Context& c) {
  if (!c.options.services.run_for_maxima) return {};
  graph::Graph probed = c.graph;
  probed.outputs = {};
  std::vector<std::string> tensors;
  std::unordered_set<std::string> seen;
  for (const Node& node : c.graph.nodes()) {
    if (node.parent) continue;
    Patch patch = c.patch(node);
    for (const std::vector<std::string>* names : {&node.inputs, &node.outputs}) {
      for (const std::string& tensor : *names) {
        if (c.dtype(tensor) != DType::Float || !c.shapes.of(tensor).is_plain_tensor() ||
            c.graph.constant(tensor) || !seen.insert(tensor).second)
          continue;
        add_probe(c, node, patch, tensor, probed);
        tensors.push_back(tensor);
      }
    }
    for (const auto& [name, constant] : patch.constants)
      probed.values[name] = graph::value_holding(constant);
    for (auto& step : patch.steps) probed.add(std::get<Node>(std::move(step)));
  }
  if (tensors.empty()) return {};
  const std::vector<double> maxima = c.options.services.run_for_maxima(probed);
  std::unordered_map<std::string, double> ranges;
  for (size_t i = 0; i < maxima.size(); ++i) ranges[tensors.at(i)] = maxima[i];
  return ranges;
}

}  // namespace ortdiag::passes
