// Between ONNX's protobuf messages and the project's plain records.
#pragma once
#include <onnx/onnx_pb.h>

#include <filesystem>
#include <optional>

#include "ortdiag/graph/graph.hpp"

namespace ortdiag::graph {

// Empty for strings, external data, and data that does not match the shape.
std::optional<Tensor> to_tensor(const onnx::TensorProto& proto);
// Empty for graphs, types, and tensors that to_tensor() does not take.
std::optional<Attribute> to_attribute(const onnx::AttributeProto& proto);
onnx::TensorProto to_proto(const Tensor& tensor);
// Its operation and arguments; no name and no subgraph.
onnx::NodeProto to_proto(const Node& node);
onnx::AttributeProto to_proto(const std::string& name, const Attribute& attribute);

// The first that is not omitted; the op type if there is none.
std::string first_output(const onnx::NodeProto& node);

// Shape inference and constant folding read small tensors, and expect them inline. Others stay in
// their files.
constexpr size_t kSmallestReferencedTensor = size_t{64} << 10U;

struct ExternalData {
  std::string location;
  size_t offset = 0;
};
// Empty if the tensor holds its own data.
std::optional<ExternalData> find_external_data(const onnx::TensorProto& tensor);
void refer_to(onnx::TensorProto& tensor, const ExternalData& data, size_t length);

// The graph lists every node but these.
bool is_constant_node(const onnx::NodeProto& node);
Value value_from_type(const onnx::TypeProto& type);
Graph index_graph(const std::shared_ptr<const onnx::ModelProto>& model,
                  const std::filesystem::path& data_folder);

}  // namespace ortdiag::graph
