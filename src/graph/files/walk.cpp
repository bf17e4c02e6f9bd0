#include "walk.hpp"

namespace ortdiag::graph {
namespace {

struct TensorWalk {
  const std::function<void(const onnx::TensorProto&, const onnx::NodeProto*)>& visit;

  void sparse(const onnx::SparseTensorProto& tensor, const onnx::NodeProto* holder) const {
    visit(tensor.values(), holder);
    if (tensor.has_indices()) visit(tensor.indices(), holder);
  }

  void attribute(const onnx::AttributeProto& value, const onnx::NodeProto* holder) const {
    if (value.has_t()) visit(value.t(), holder);
    for (const auto& tensor : value.tensors()) visit(tensor, holder);
    if (value.has_sparse_tensor() && value.sparse_tensor().has_values())
      sparse(value.sparse_tensor(), holder);
    if (value.has_g()) graph(value.g());
    for (const auto& subgraph : value.graphs()) graph(subgraph);
  }

  void nodes(const NodeProtos& list) const {
    for (const auto& node : list) {
      for (const auto& value : node.attribute()) attribute(value, &node);
    }
  }

  void graph(const onnx::GraphProto& proto) const {
    for (const auto& tensor : proto.initializer()) visit(tensor, nullptr);
    for (const auto& tensor : proto.sparse_initializer()) {
      if (tensor.has_values()) sparse(tensor, nullptr);
    }
    nodes(proto.node());
  }
};

}  // namespace

std::vector<onnx::GraphProto*> subgraphs_of(onnx::NodeProto& node) {
  std::vector<onnx::GraphProto*> graphs;
  for (auto& attribute : *node.mutable_attribute()) {
    if (attribute.has_g()) graphs.push_back(attribute.mutable_g());
    for (auto& graph : *attribute.mutable_graphs()) graphs.push_back(&graph);
  }
  return graphs;
}

void for_each_tensor(
    const onnx::ModelProto& model,
    const std::function<void(const onnx::TensorProto&, const onnx::NodeProto*)>& visit) {
  const TensorWalk walk{visit};
  walk.graph(model.graph());
  for (const auto& function : model.functions()) {
    walk.nodes(function.node());
    for (const auto& value : function.attribute_proto()) walk.attribute(value, nullptr);
  }
}

void for_each_tensor(onnx::ModelProto& model,
                     const std::function<void(onnx::TensorProto&, const onnx::NodeProto*)>& visit) {
  // The walk visits only tensors that are present, so none is protobuf's shared default.
  for_each_tensor(std::as_const(model),
                  [&](const onnx::TensorProto& tensor, const onnx::NodeProto* holder) {
                    visit(const_cast<onnx::TensorProto&>(tensor), holder);
                  });
}

}  // namespace ortdiag::graph
