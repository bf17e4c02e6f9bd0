// The contrib GroupNorm takes channels last, so each has two Transposes. They cancel once the nodes
// between two norms take that layout too, which tensor cores prefer anyway.
#include <algorithm>

#include "context.hpp"

namespace ortdiag::passes {
namespace {

const Shape kToLast{0, 2, 3, 1};
const Shape kToFirst{0, 3, 1, 2};

bool turns(const Node& node, const Shape& order) {
  return node.op.is("Transpose") && node.op.integers("perm") == order;
}

// The tensor in channels last, if the model has just turned it from that.
const std::string* last_form(const Context& c, const std::string& tensor) {
  const Node* turn = c.made_by(tensor, "Transpose");
  return turn && turns(*turn, kToFirst) ? &turn->input(0) : nullptr;
}

bool is_turned_next(const Context& c, const Node& node, int steps_left = 2) {
  return std::ranges::any_of(c.graph.uses(node.output()), [&](const graph::Use& use) {
    const Node& reader = c.graph.node(use.node);
    return turns(reader, kToLast) || (steps_left > 0 && reader.op.is(Trait::Elementwise) &&
                                      is_turned_next(c, reader, steps_left - 1));
  });
}

Rewrite convolve_channels_last(const Context& c, const Node& node) {
  const graph::Constant* weights = c.graph.constant(node.input(1));
  const DType dtype = c.dtype(node.output());
  if (!weights || weights->shape().size() != 4 ||
      (!last_form(c, node.input(0)) && !is_turned_next(c, node)))
    return NoMatch{};
  const Operation op{std::string(kMicrosoftDomain), "NhwcConv", 1, node.op.attributes};
  const Shape pads = node.op.integers("pads", Shape(4, 0));
  const bool pads_evenly = pads.size() == 4 && pads[0] == pads[2] && pads[1] == pads[3] &&
                           !node.op.text("auto_pad", "").starts_with("SAME");
  if (!pads_evenly || !c.cuda_takes({op, {dtype, dtype}, {dtype}})) return NoMatch{};

  Patch patch = c.patch(node);
  patch.is_cuda_only = true;
  // ONNX Runtime turns large weights when it loads the model, and the pass `constants` small ones.
  const std::vector<std::string> inputs{patch.transpose(node.input(0), kToLast),
                                        patch.transpose(node.input(1), kToLast), node.input(2)};
  return patch.gives(patch.transpose(patch.add(op, inputs, 1)[0], kToFirst));
}

// An operand with one value for each channel only needs another shape.
std::optional<std::string> operand_in_last_form(const Context& c, Patch& patch,
                                                const std::string& operand) {
  if (const std::string* turned = last_form(c, operand)) return *turned;
  if (operand.empty() || c.number(operand)) return operand;
  const Exprs shape = c.shape(operand).value_or(Exprs());
  if (shape.size() < 3 || shape.size() > 4 || shape.back() != 1 || shape[shape.size() - 2] != 1)
    return std::nullopt;
  const std::optional<int64_t> channels = shape[shape.size() - 3].constant();
  if (!channels) return std::nullopt;
  return patch.reshape(operand, shape.size() == 4 ? Shape{0, 1, 1, *channels} : Shape{*channels});
}

Rewrite follow_channels_last(const Context& c, const Node& node) {
  const auto is_turned = [&](const std::string& input) { return last_form(c, input) != nullptr; };
  if (std::ranges::none_of(node.inputs, is_turned) || node.outputs.size() != 1 ||
      c.shape(node.output()).value_or(Exprs()).size() != 4)
    return NoMatch{};
  Patch patch = c.patch(node);
  std::vector<std::string> inputs;
  for (const std::string& input : node.inputs) {
    const std::optional<std::string> turned = operand_in_last_form(c, patch, input);
    if (!turned) return NoMatch{};
    inputs.push_back(*turned);
  }
  Operation op = node.op;
  if (op.is("Concat")) op.attributes["axis"] = kToFirst[resolve_axis(op.integer("axis"), 4)];
  return patch.gives(patch.transpose(patch.add(op, inputs, 1)[0], kToFirst));
}

// After attention, the tokens are turned to channels first and take an image's shape again. They
// are channels last already.
Rewrite unflatten_channels_last(const Context& c, const Node& node) {
  const Node* turn = c.made_by(node.input(0), "Transpose");
  const Node* shape = c.made_by(node.input(1), "Shape");
  if (!turn || !turns(*turn, {0, 2, 1}) || !shape || !shape->op.attributes.empty())
    return NoMatch{};
  const std::string* image = last_form(c, shape->input(0));
  if (!image || !c.shape(*image) || !c.shape(turn->input(0))) return NoMatch{};
  const Exprs& pixels = *c.shape(*image);
  const Exprs& tokens = *c.shape(turn->input(0));
  if (tokens.front() != pixels.front() || tokens.back() != pixels.back() ||
      graph::product(pixels).may_be_zero())
    return NoMatch{};
  Patch patch = c.patch(node);
  return patch.gives(patch.transpose(
      patch.add("Reshape", {turn->input(0), patch.add("Shape", {*image})}), kToFirst));
}

void spread_channels_last(const Context& c, Proposals& proposals) {
  const auto is_contrib_norm = [](const Node& node) {
    return node.op.domain == kMicrosoftDomain && node.op.type == "GroupNorm";
  };
  if (std::ranges::none_of(c.graph.nodes(), is_contrib_norm)) return;
  for (const Node& node : c.graph.nodes()) {
    if (node.op.is("Conv")) proposals.add(c, node, convolve_channels_last(c, node));
    if (node.op.is("Reshape")) proposals.add(c, node, unflatten_channels_last(c, node));
    if (is_pure(node) && !node.op.is("Identity") &&
        (node.op.is(Trait::Elementwise) || node.op.is("Concat")))
      proposals.add(c, node, follow_channels_last(c, node));
  }
}

}  // namespace

const Pass kChannelsLast{
    .name = "channels-last",
    .summary = "Runs the convolutions and Adds between contrib GroupNorms channels last.",
    .goal = Goal::Fuse,
    .opt_in = kFuseFlag,
    .propose = spread_channels_last,
    .details = R"md(
It takes 2-D convolutions with equal pads. The pass `transposes` then cancels the pairs.
)md",
    .example = {18, R"(
g (float[1, 3, 3, 2] x) => (y) <float[2] gamma = {1, 2}, float[2, 2, 1, 1] w = {1, 2, 3, 4}> {
  normal = com.microsoft.GroupNorm<groups = 1, activation = 0>(x, gamma, gamma)
  first = Transpose<perm = [0, 3, 1, 2]>(normal)
  y = Conv(first, w)
}
)"}};

}  // namespace ortdiag::passes
