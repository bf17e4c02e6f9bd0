// The steps of loading a model, in their order. Each throws InputError.
#pragma once
#include <onnx/onnx_pb.h>

#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

#include "limits.hpp"

namespace ortdiag::graph {

void check_node_count(int64_t nodes);
void check_nesting(int depth);

// Binary, or text if the name ends in .onnxtxt. Large weights become references to their own bytes
// in that file.
std::shared_ptr<onnx::ModelProto> read_model(const std::filesystem::path& path);
std::shared_ptr<onnx::ModelProto> parse_text(std::string_view text);

// Opsets, the limits, functions, the number of each node's arguments, and each tensor's size.
void check_model(onnx::ModelProto& model);

// Checks that each tensor is made once and that there is no cycle. A sorted graph stays as it is.
void sort_nodes(onnx::ModelProto& model);

struct DataFiles {
  std::filesystem::path folder;  // What the references are now relative to.
  std::vector<std::filesystem::path> files;
};
// Checks each reference to external data against its file, and reads the small tensors in.
DataFiles locate_data(onnx::ModelProto& model, const std::filesystem::path& model_file);

// For messages: "tensor 'w'", or "a tensor of node 'n'".
std::string tensor_label(const onnx::TensorProto& tensor, const onnx::NodeProto* holder);
std::string node_label(const onnx::NodeProto& node);

}  // namespace ortdiag::graph
