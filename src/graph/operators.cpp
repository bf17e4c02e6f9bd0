#include "ortdiag/graph/operators.hpp"

#include <fmt/format.h>
#include <onnx/defs/schema.h>
#include <onnx/inliner/inliner.h>

#include <algorithm>

#include "files/proto.hpp"
#include "files/unique_names.hpp"

namespace ortdiag::graph {
namespace {

constexpr const char* kBodyDomain = "ortdiag.body";

onnx::TypeProto type_of(const Inferred& value) {
  onnx::TypeProto type;
  onnx::TypeProto* held =
      value.is_optional ? type.mutable_optional_type()->mutable_elem_type() : &type;
  if (value.kind == ValueKind::Sequence) held = held->mutable_sequence_type()->mutable_elem_type();
  held->mutable_tensor_type()->set_elem_type(static_cast<int>(value.dtype));
  return type;
}

// A model of that one node, which holds nothing but what its body depends on.
onnx::ModelProto make_call(const Node& node, const std::vector<std::string>& captured,
                           const Shapes& shapes) {
  onnx::ModelProto model;
  model.set_ir_version(onnx::IR_VERSION);
  model.add_opset_import()->set_version(node.op.opset);
  onnx::GraphProto& graph = *model.mutable_graph();
  onnx::NodeProto& call = *graph.add_node() =
      node.has_subgraphs() && node.source ? *node.source : to_proto(node);
  call.clear_name();
  const auto declare = [&](onnx::ValueInfoProto& value, const std::string& name,
                           const std::string& actual) {
    value.set_name(name);
    *value.mutable_type() = type_of(shapes.of(actual));
    return name;
  };
  for (std::string& name : *call.mutable_input()) {
    if (!name.empty())
      name = declare(*graph.add_input(), "ortdiag_in_" + std::to_string(graph.input_size()), name);
  }
  for (const std::string& name : captured) declare(*graph.add_input(), name, name);
  for (std::string& name : *call.mutable_output()) {
    if (!name.empty())
      name =
          declare(*graph.add_output(), "ortdiag_out_" + std::to_string(graph.output_size()), name);
  }
  return model;
}

bool build_function(const onnx::OpSchema& schema, onnx::ModelProto& model) {
  const int opset = static_cast<int>(model.opset_import(0).version());
  onnx::NodeProto& call = *model.mutable_graph()->mutable_node(0);
  for (const auto& [name, attribute] : schema.attributes()) {
    const bool is_given =
        std::ranges::count(call.attribute(), name, &onnx::AttributeProto::name) > 0;
    if (!is_given && attribute.default_value.has_name())
      *call.add_attribute() = attribute.default_value;
  }

  onnx::FunctionProto& function = *model.add_functions();
  if (schema.HasContextDependentFunction()) {
    std::vector<onnx::TypeProto> types;
    int present = 0;
    for (const std::string& input : call.input())
      types.push_back(input.empty() ? onnx::TypeProto() : model.graph().input(present++).type());
    if (!schema.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(call, types),
                                              function, opset))
      return false;
  } else if (const onnx::FunctionProto* fixed = schema.GetFunction(opset, true)) {
    function = *fixed;
  } else {
    return false;
  }
  *function.mutable_opset_import() = model.opset_import();
  function.set_domain(kBodyDomain);
  call.set_domain(kBodyDomain);
  return true;
}

std::optional<FunctionBody> expand_call(const onnx::OpSchema& schema, onnx::ModelProto call) {
  try {
    if (!build_function(schema, call)) return std::nullopt;
    onnx::inliner::InlineLocalFunctions(call);
  } catch (const std::runtime_error&) {
    return std::nullopt;  // The node does not fit its schema, which is for ONNX Runtime to say.
  } catch (const std::logic_error&) {
    return std::nullopt;
  }
  make_names_unique(*call.mutable_graph());
  Model model(std::make_shared<const onnx::ModelProto>(std::move(call)), {});
  Shapes shapes = infer_shapes(model.graph());
  return FunctionBody{std::move(model), std::move(shapes)};
}

}  // namespace

std::optional<int> standard_revision(const Operation& op) {
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(op.type, op.opset, op.domain);
  return schema ? std::optional(schema->SinceVersion()) : std::nullopt;
}

InputRule input_rule(const Operation& op, size_t input) {
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(op.type, op.opset, op.domain);
  if (!schema || schema->inputs().empty()) return {};
  const auto& formals = schema->inputs();
  const onnx::OpSchema::FormalParameter& formal = formals[std::min(input, formals.size() - 1)];
  InputRule rule{.same_type_as_result = !schema->outputs().empty() && formal.GetIsHomogeneous() &&
                                        schema->outputs()[0].GetTypeStr() == formal.GetTypeStr()};
  for (int number = 1; number < kDTypeCount; ++number) {
    const std::string wanted = fmt::format("tensor({})", name(dtype_from_onnx(number)));
    if (std::ranges::any_of(formal.GetTypes(),
                            [&](onnx::DataType type) { return *type == wanted; }))
      rule.allowed.push_back(dtype_from_onnx(number));
  }
  for (size_t i = 0; i < formals.size() && formal.GetIsHomogeneous(); ++i) {
    if (formals[i].GetTypeStr() != formal.GetTypeStr()) continue;
    rule.same_type_as.push_back(i);
    if (formals[i].GetOption() == onnx::OpSchema::Variadic) rule.same_type_as.push_back(i + 1);
  }
  return rule;
}

const FunctionBody* FunctionBodies::find(const Node& node, const std::vector<std::string>& captured,
                                         const Shapes& shapes) {
  const onnx::OpSchema* schema =
      onnx::OpSchemaRegistry::Schema(node.op.type, node.op.opset, node.op.domain);
  if (!schema || !node.op.domain.empty() ||
      !(schema->HasFunction() || schema->HasContextDependentFunction()))
    return nullptr;
  onnx::ModelProto call = make_call(node, captured, shapes);
  const auto [entry, is_new] = by_call_.try_emplace(call.SerializeAsString());
  if (is_new) entry->second = expand_call(*schema, std::move(call));
  return entry->second ? &*entry->second : nullptr;
}

}  // namespace ortdiag::graph
