#include <algorithm>

#include "ortdiag/core/files.hpp"
#include "ortdiag/graph/outline.hpp"
#include "weight_stream.hpp"

namespace ortdiag::graph {

Model with_blank_weights(const Model& model, const std::filesystem::path& folder) {
  constexpr const char* kFile = "zeros";
  auto proto = std::make_shared<onnx::ModelProto>(model.proto());
  size_t largest = 0;
  for (onnx::TensorProto& weight : *proto->mutable_graph()->mutable_initializer()) {
    if (!find_external_data(weight) && weight.raw_data().size() < kSmallestReferencedTensor)
      continue;
    weight.clear_raw_data();
    refer_to(weight, {kFile}, data_bytes(weight));
    largest = std::max(largest, data_bytes(weight));
  }
  write_atomically(folder / kFile, "");
  std::filesystem::resize_file(folder / kFile, largest);
  return {std::move(proto), folder};
}

}  // namespace ortdiag::graph
