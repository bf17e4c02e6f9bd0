#include <algorithm>

#include "ortdiag/graph/traits.hpp"
#include "proto.hpp"

namespace ortdiag::graph {
namespace {

std::string canonical(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

// A Constant node's value_int, value_floats and so on.
std::shared_ptr<onnx::TensorProto> as_tensor(const onnx::AttributeProto& value) {
  auto tensor = std::make_shared<onnx::TensorProto>();
  const auto fill = [&](auto* field, onnx::TensorProto::DataType type, bool is_scalar,
                        const auto& one, const auto& many) {
    tensor->set_data_type(type);
    if (is_scalar) {
      *field->Add() = one;
    } else {
      *field = many;
      tensor->add_dims(many.size());
    }
  };
  if (value.name().starts_with("value_int")) {
    fill(tensor->mutable_int64_data(), onnx::TensorProto::INT64, value.name() == "value_int",
         value.i(), value.ints());
  } else if (value.name().starts_with("value_float")) {
    fill(tensor->mutable_float_data(), onnx::TensorProto::FLOAT, value.name() == "value_float",
         value.f(), value.floats());
  } else {
    fill(tensor->mutable_string_data(), onnx::TensorProto::STRING, value.name() == "value_string",
         value.s(), value.strings());
  }
  return tensor;
}

std::vector<std::string> names_of(
    const google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>& values) {
  std::vector<std::string> names;
  for (const auto& value : values) names.push_back(value.name());
  return names;
}

class Indexer {
 public:
  Indexer(const std::shared_ptr<const onnx::ModelProto>& model,
          const std::filesystem::path& data_folder)
      : model_(model), folder_(std::make_shared<const std::filesystem::path>(data_folder)) {
    for (const auto& opset : model->opset_import())
      graph_.opsets[canonical(opset.domain())] = static_cast<int>(opset.version());
    graph_.reserve(model->graph().node_size());
    add_graph(model->graph(), std::nullopt, 0);
    for (const auto& input : model->graph().input()) {
      Value& value = graph_.values[input.name()];
      if (!value.is_initializer) graph_.inputs.push_back(input.name());
      // Up to IR 3, every initializer had to be listed as an input.
      value.is_overridable =
          value.is_initializer && model->ir_version() > onnx::IR_VERSION_2017_11_3;
      if (value.is_overridable) value.shape = value_from_type(input.type()).shape;
    }
    graph_.outputs = names_of(model->graph().output());
  }

  Graph take() && { return std::move(graph_); }

 private:
  void add_constant(const std::string& name, std::shared_ptr<const onnx::TensorProto> tensor) {
    graph_.values[name] =
        value_holding(std::make_shared<const Constant>(std::move(tensor), folder_));
  }

  void add_graph(const onnx::GraphProto& proto, std::optional<NodeId> parent, size_t branch) {
    for (const auto* values : {&proto.value_info(), &proto.output(), &proto.input()}) {
      for (const auto& value : *values) {
        // A subgraph may hand an outer tensor on, and what it declares about that counts for less.
        if (!parent || !graph_.value(value.name()) || values == &proto.input())
          graph_.values[value.name()] = value_from_type(value.type());
      }
    }
    for (const auto& initializer : proto.initializer())
      add_constant(initializer.name(), {model_, &initializer});
    for (const auto& sparse : proto.sparse_initializer()) {
      Value& value = graph_.values[sparse.values().name()] = {
          .dtype = dtype_from_onnx(sparse.values().data_type()), .is_initializer = true};
      std::vector<Dim>& dims = value.shape.emplace();
      for (const int64_t length : sparse.dims()) dims.push_back({length, ""});
    }
    for (const auto& node : proto.node()) {
      if (!is_constant_node(node)) {
        add_node(node, parent, branch);
      } else if (const auto& value = node.attribute(0); value.has_t()) {
        add_constant(node.output(0), {model_, &value.t()});
      } else {
        add_constant(node.output(0), as_tensor(value));
      }
    }
  }

  void add_node(const onnx::NodeProto& proto, std::optional<NodeId> parent, size_t branch) {
    const std::string domain = canonical(proto.domain());
    const auto opset = graph_.opsets.find(domain);
    Node node{.name = proto.name().empty() ? first_output(proto) : proto.name(),
              .op = {domain, proto.op_type(), opset == graph_.opsets.end() ? 0 : opset->second, {}},
              .inputs = {proto.input().begin(), proto.input().end()},
              .outputs = {proto.output().begin(), proto.output().end()},
              .parent = parent,
              .branch = branch,
              .source = &proto};
    for (const auto& attribute : proto.attribute()) {
      if (attribute.has_g()) {
        node.subgraphs.push_back(
            {attribute.name(), names_of(attribute.g().input()), names_of(attribute.g().output())});
      } else if (auto value = to_attribute(attribute)) {
        node.op.attributes.emplace(attribute.name(), std::move(*value));
      }
    }
    const NodeId id = graph_.add(std::move(node));
    size_t next_branch = 0;
    for (const auto& attribute : proto.attribute()) {
      if (attribute.has_g()) add_graph(attribute.g(), id, next_branch++);
    }
  }

  std::shared_ptr<const onnx::ModelProto> model_;
  std::shared_ptr<const std::filesystem::path> folder_;
  Graph graph_;
};

}  // namespace

Value value_from_type(const onnx::TypeProto& type) {
  if (type.has_optional_type()) {
    Value value = value_from_type(type.optional_type().elem_type());
    value.is_optional = true;
    return value;
  }
  if (type.has_sequence_type()) {
    Value value = value_from_type(type.sequence_type().elem_type());
    value.kind = value.kind == ValueKind::Tensor ? ValueKind::Sequence : ValueKind::Other;
    return value;
  }
  if (!type.has_tensor_type()) return {ValueKind::Other};
  Value value{ValueKind::Tensor, dtype_from_onnx(type.tensor_type().elem_type())};
  if (!type.tensor_type().has_shape()) return value;
  std::vector<Dim>& dims = value.shape.emplace();
  for (const auto& dim : type.tensor_type().shape().dim()) {
    // Some exporters write -1 for a dynamic axis.
    const bool fixed = dim.has_dim_value() && dim.dim_value() >= 0;
    dims.push_back({fixed ? std::optional(dim.dim_value()) : std::nullopt, dim.dim_param()});
  }
  return value;
}

Graph index_graph(const std::shared_ptr<const onnx::ModelProto>& model,
                  const std::filesystem::path& data_folder) {
  return Indexer(model, data_folder).take();
}

}  // namespace ortdiag::graph
