// Visits the parts of a model's protobuf message, wherever they are: in subgraphs, attributes and
// functions.
#pragma once
#include <onnx/onnx_pb.h>

#include <functional>
#include <vector>

namespace ortdiag::graph {

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

std::vector<onnx::GraphProto*> subgraphs_of(onnx::NodeProto& node);

// `holder` is the node in whose attribute the tensor is, or null for an initializer or an
// attribute's default.
void for_each_tensor(
    onnx::ModelProto& model,
    const std::function<void(onnx::TensorProto& tensor, const onnx::NodeProto* holder)>& visit);
void for_each_tensor(const onnx::ModelProto& model,
                     const std::function<void(const onnx::TensorProto& tensor,
                                              const onnx::NodeProto* holder)>& visit);

}  // namespace ortdiag::graph
