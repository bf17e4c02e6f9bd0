#include "ortdiag/graph/outline.hpp"

#include <algorithm>

#include "files/proto.hpp"
#include "files/walk.hpp"
#include "ortdiag/graph/shapes.hpp"

namespace ortdiag::graph {
namespace {

void declare(onnx::ValueInfoProto& proto, const std::string& name, const Value* value) {
  proto.set_name(name);
  if (!value || value->kind == ValueKind::Other) return;
  onnx::TypeProto* type = proto.mutable_type();
  if (value->is_optional) type = type->mutable_optional_type()->mutable_elem_type();
  if (value->kind == ValueKind::Sequence) type = type->mutable_sequence_type()->mutable_elem_type();
  type->mutable_tensor_type()->set_elem_type(static_cast<int>(value->dtype));
  if (!value->shape) return;
  onnx::TensorShapeProto& shape = *type->mutable_tensor_type()->mutable_shape();
  for (const Dim& dim : *value->shape) {
    if (dim.length) {
      shape.add_dim()->set_dim_value(*dim.length);
    } else {
      shape.add_dim()->set_dim_param(dim.symbol);
    }
  }
}

onnx::TensorProto outline_initializer(const Value& value) {
  if (value.constant && value.constant->count() <= kMostTrackedElements) {
    if (const Tensor* tensor = value.constant->read()) return to_proto(*tensor);
  }
  onnx::TensorProto proto;
  proto.set_data_type(static_cast<int>(value.dtype));
  for (const Dim& dim : value.shape.value_or(std::vector<Dim>()))
    proto.add_dims(dim.length.value_or(0));
  return proto;
}

void add_graph(const Graph& graph, const Subgraph& ends, NodeId& next, NodeId end, size_t branch,
               onnx::GraphProto& proto) {
  for (const std::string& name : ends.inputs) declare(*proto.add_input(), name, graph.value(name));
  for (const std::string& name : ends.outputs)
    declare(*proto.add_output(), name, graph.value(name));
  while (next < end && graph.node(next).branch == branch) {
    const NodeId id = next++;
    const Node& node = graph.node(id);
    onnx::NodeProto& added = *proto.add_node() = to_proto(node);
    added.set_name(node.name);
    for (const std::string& name : node.outputs) {
      if (const Value* value = graph.value(name)) declare(*proto.add_value_info(), name, value);
    }
    for (size_t i = 0; i < node.subgraphs.size(); ++i) {
      onnx::AttributeProto& attribute = *added.add_attribute();
      attribute.set_name(node.subgraphs[i].attribute);
      attribute.set_type(onnx::AttributeProto::GRAPH);
      add_graph(graph, node.subgraphs[i], next, graph.end_of(id), i, *attribute.mutable_g());
    }
  }
}

void declare_types(onnx::GraphProto& graph, const std::unordered_map<std::string, DType>& types) {
  google::protobuf::erase_if(*graph.mutable_value_info(),
                             [&](const auto& value) { return types.contains(value.name()); });
  for (onnx::ValueInfoProto& output : *graph.mutable_output()) {
    if (const auto type = types.find(output.name()); type != types.end())
      output.mutable_type()->mutable_tensor_type()->set_elem_type(static_cast<int>(type->second));
  }
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (const std::string& name : node.output()) {
      if (!types.contains(name)) continue;
      const Value value{.dtype = types.at(name)};
      declare(*graph.add_value_info(), name, &value);
    }
    for (onnx::GraphProto* subgraph : subgraphs_of(node)) declare_types(*subgraph, types);
  }
}

void drop_omitted_inputs(onnx::GraphProto& graph, const std::set<std::string>& operators) {
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    if (operators.contains(Operation{node.domain(), node.op_type()}.qualified_type()))
      google::protobuf::erase(*node.mutable_input(), "");
    for (onnx::GraphProto* subgraph : subgraphs_of(node)) drop_omitted_inputs(*subgraph, operators);
  }
}

}  // namespace

Model outline_of(const Graph& graph) {
  auto model = std::make_shared<onnx::ModelProto>();
  model->set_ir_version(onnx::IR_VERSION);
  for (const auto& [domain, version] : graph.opsets) {
    onnx::OperatorSetIdProto& opset = *model->add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
  }
  onnx::GraphProto& main = *model->mutable_graph();
  NodeId next = 0;
  add_graph(graph, {"", graph.inputs, graph.outputs}, next, graph.nodes().size(), 0, main);
  for (const auto& [name, value] : graph.values) {
    if (value.is_initializer) (*main.add_initializer() = outline_initializer(value)).set_name(name);
    if (value.is_overridable) declare(*main.add_input(), name, &value);
  }
  return {std::move(model), {}};
}

Model for_stand_ins(const Model& model, const std::set<std::string>& operators,
                    const std::unordered_map<std::string, DType>& types) {
  auto proto = std::make_shared<onnx::ModelProto>(model.proto());
  declare_types(*proto->mutable_graph(), types);
  drop_omitted_inputs(*proto->mutable_graph(), operators);
  return {std::move(proto), model.folder()};
}

int64_t ir_version(const Model& model) { return model.proto().ir_version(); }

}  // namespace ortdiag::graph
