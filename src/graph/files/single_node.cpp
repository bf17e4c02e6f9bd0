#include "ortdiag/graph/single_node.hpp"

#include <fmt/ranges.h>
#include <onnx/defs/parser.h>

#include "proto.hpp"

namespace ortdiag::graph {
namespace {

constexpr int kDefinitionOpset = 18;

std::string bias_softmax(const TypedOperation& op) {
  return fmt::format(R"({{
    sum = Add(i0, i1)
    rows = Flatten<axis = {}>(sum)
    shares = Softmax<axis = 1>(rows)
    shape = Shape(sum)
    o0 = Reshape(shares, shape)
  }})",
                     op.integer("axis", 1));
}

std::string group_norm(const TypedOperation& op) {
  const bool channels_last = op.integer("channels_last", 1) != 0;
  return fmt::format(
      R"({{
    x = Cast<to = 1>(i0)
    batch = Shape<end = 1>(x)
    channels = Shape(i1)
    groups = Constant<value_ints = [{groups}]>()
    rest = Constant<value_ints = [-1]>()
    one = Constant<value_ints = [1]>()
    members = Div(channels, groups)
    grouped_shape = Concat<axis = 0>(batch, {grouped})
    parameter_shape = Concat<axis = 0>(one, {parameter})
    grouped = Reshape(x, grouped_shape)
    axes = Constant<value_ints = [{axis}, 3]>()
    mean = ReduceMean(grouped, axes)
    centred = Sub(grouped, mean)
    squares = Mul(centred, centred)
    variance = ReduceMean(squares, axes)
    epsilon = Constant<value_float = {epsilon:e}>()
    padded = Add(variance, epsilon)
    deviation = Sqrt(padded)
    normal = Div(centred, deviation)
    gamma = Reshape(i1, parameter_shape)
    beta = Reshape(i2, parameter_shape)
    scaled = Mul(normal, gamma)
    shifted = Add(scaled, beta)
    {activation}
    shape = Shape(x)
    y = Reshape(activated, shape)
    o0 = CastLike(y, i0)
  }})",
      fmt::arg("groups", op.integer("groups")), fmt::arg("epsilon", op.real("epsilon", 1e-5F)),
      fmt::arg("grouped", channels_last ? "rest, groups, members" : "groups, members, rest"),
      fmt::arg("parameter", channels_last ? "one, groups, members" : "groups, members, one"),
      fmt::arg("axis", channels_last ? 1 : 2),
      fmt::arg("activation", op.integer("activation") == 1
                                 ? "gate = Sigmoid(shifted) activated = Mul(shifted, gate)"
                                 : "activated = Identity(shifted)"));
}

// Of a 2-D convolution.
std::string channels_last_conv(const TypedOperation& op) {
  return fmt::format(
      R"({{
    x = Transpose<perm = [0, 3, 1, 2]>(i0)
    w = Transpose<perm = [0, 3, 1, 2]>(i1)
    wide_x = Cast<to = 1>(x)
    wide_w = Cast<to = 1>(w)
    {bias}
    y = Conv<group = {group}, strides = [{strides}], dilations = [{dilations}], {padding}>(wide_x, wide_w{bias_input})
    turned = Transpose<perm = [0, 2, 3, 1]>(y)
    o0 = CastLike(turned, i0)
  }})",
      fmt::arg("bias", op.has_input(2) ? "b = Cast<to = 1>(i2)" : ""),
      fmt::arg("bias_input", op.has_input(2) ? ", b" : ""),
      fmt::arg("group", op.integer("group", 1)),
      fmt::arg("strides", fmt::join(op.integers("strides", {1, 1}), ", ")),
      fmt::arg("dilations", fmt::join(op.integers("dilations", {1, 1}), ", ")),
      fmt::arg("padding",
               op.text("auto_pad", "NOTSET") == "NOTSET"
                   ? fmt::format("pads = [{}]", fmt::join(op.integers("pads", {0, 0, 0, 0}), ", "))
                   : fmt::format("auto_pad = {:?}", op.text("auto_pad", ""))));
}

std::optional<std::string> standard_definition(const TypedOperation& op) {
  if (op.domain != kMicrosoftDomain) return std::nullopt;
  if (op.type == "BiasSoftmax") return bias_softmax(op);
  if (op.type == "GroupNorm") return group_norm(op);
  if (op.type == "NhwcConv") return channels_last_conv(op);
  return std::nullopt;
}

void declare(onnx::ValueInfoProto& value, const std::string& name, DType dtype) {
  value.set_name(name);
  value.mutable_type()->mutable_tensor_type()->set_elem_type(static_cast<int>(dtype));
}

void add_cast(onnx::GraphProto& graph, const std::string& from, const std::string& to,
              DType dtype) {
  onnx::NodeProto& cast = *graph.add_node();
  cast.set_op_type("Cast");
  cast.add_input(from);
  cast.add_output(to);
  *cast.add_attribute() = to_proto("to", static_cast<int64_t>(dtype));
}

void add_operation(onnx::GraphProto& graph, const TypedOperation& op, bool through_float) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type(op.type);
  node.set_domain(op.domain);
  for (const auto& [name, value] : op.attributes) *node.add_attribute() = to_proto(name, value);
  const auto is_cast = [&](DType dtype) {
    return through_float && is_floating(dtype) && dtype != DType::Float;
  };
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    node.add_input(op.has_input(i) ? input_name(i) + (is_cast(op.inputs[i]) ? "_float" : "") : "");
    if (is_cast(op.inputs[i]))
      add_cast(graph, input_name(i), node.input(static_cast<int>(i)), DType::Float);
  }
  for (size_t i = 0; i < op.outputs.size(); ++i) {
    node.add_output(op.has_output(i) ? output_name(i) + (is_cast(op.outputs[i]) ? "_float" : "")
                                     : "");
    if (is_cast(op.outputs[i]))
      add_cast(graph, node.output(static_cast<int>(i)), output_name(i), op.outputs[i]);
  }
}

}  // namespace

std::string input_name(size_t index) { return fmt::format("i{}", index); }
std::string output_name(size_t index) { return fmt::format("o{}", index); }

std::string single_node_model(const TypedOperation& operation, bool through_float) {
  onnx::ModelProto model;
  model.set_ir_version(onnx::IR_VERSION_2024_3_25);
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name(operation.type);
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    if (operation.has_input(i)) declare(*graph.add_input(), input_name(i), operation.inputs[i]);
  }
  for (size_t i = 0; i < operation.outputs.size(); ++i) {
    if (operation.has_output(i)) declare(*graph.add_output(), output_name(i), operation.outputs[i]);
  }

  model.add_opset_import()->set_version(operation.domain.empty() ? operation.opset
                                                                 : kDefinitionOpset);
  if (const auto definition = standard_definition(operation)) {
    const auto status = onnx::OnnxParser::Parse(*graph.mutable_node(), definition->c_str());
    if (!status.IsOK()) throw std::logic_error(status.ErrorMessage());
    return model.SerializeAsString();
  }
  if (!operation.domain.empty()) {
    auto* opset = model.add_opset_import();
    opset->set_domain(operation.domain);
    opset->set_version(operation.opset);
  }
  add_operation(graph, operation, through_float);
  return model.SerializeAsString();
}

}  // namespace ortdiag::graph
