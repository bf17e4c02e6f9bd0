#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>

#include "ortdiag/core/atomic_file.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/graph/export.hpp"
#include "proto.hpp"
#include "walk.hpp"
#include "weight_stream.hpp"

namespace ortdiag::graph {
namespace {

namespace fs = std::filesystem;

void copy_data(const onnx::TensorProto& tensor, const fs::path& folder,
               const std::function<void(std::string_view)>& take) {
  if (stream_data(tensor, folder, take)) return;
  throw InputError((folder / find_external_data(tensor)->location).string() +
                   " changed while it was read; try again");
}

bool is_streamed(const onnx::TensorProto& tensor) {
  return (tensor.has_raw_data() || find_external_data(tensor)) &&
         data_bytes(tensor) >= kSmallestReferencedTensor;
}

onnx::TensorProto without_data(const onnx::TensorProto& tensor) {
  onnx::TensorProto head = tensor;
  head.clear_raw_data();
  head.clear_external_data();
  head.clear_data_location();
  return head;
}

// What protobuf puts before a message or a string of that size.
std::string field_header(int field, size_t size) {
  using WireFormat = google::protobuf::internal::WireFormatLite;
  std::array<uint8_t, 16> bytes{};
  uint8_t* end =
      WireFormat::WriteTagToArray(field, WireFormat::WIRETYPE_LENGTH_DELIMITED, bytes.data());
  return {bytes.data(), google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(size, end)};
}

void write_one_file(AtomicFile& file, onnx::ModelProto& light,
                    std::span<const onnx::TensorProto* const> weights, const fs::path& folder) {
  const std::string graph = light.graph().SerializeAsString();
  light.clear_graph();
  size_t size = graph.size();
  std::vector<std::string> heads;
  for (const onnx::TensorProto* weight : weights) {
    const std::string head =
        without_data(*weight).SerializeAsString() +
        field_header(onnx::TensorProto::kRawDataFieldNumber, data_bytes(*weight));
    size += heads
                .emplace_back(field_header(onnx::GraphProto::kInitializerFieldNumber,
                                           head.size() + data_bytes(*weight)) +
                              head)
                .size() +
            data_bytes(*weight);
  }
  file.append(light.SerializeAsString() + field_header(onnx::ModelProto::kGraphFieldNumber, size));
  file.append(graph);
  for (size_t i = 0; i < weights.size(); ++i) {
    file.append(heads[i]);
    copy_data(*weights[i], folder, [&](std::string_view piece) { file.append(piece); });
  }
}

}  // namespace

bool needs_data_file(const Model& model) {
  size_t total = model.proto().ByteSizeLong();
  for_each_tensor(model.proto(),
                  [&](const onnx::TensorProto& tensor, const onnx::NodeProto* /*holder*/) {
                    if (find_external_data(tensor)) total += data_bytes(tensor);
                  });
  return total >= INT32_MAX;
}

fs::path data_file_for(const fs::path& model_file) { return model_file.string() + ".data"; }

void save_model(const Model& model, const fs::path& path, bool with_data_file) {
  std::vector<const onnx::TensorProto*> weights;
  for (const onnx::TensorProto& tensor : model.proto().graph().initializer()) {
    if (is_streamed(tensor)) weights.push_back(&tensor);
  }
  onnx::ModelProto light = model.proto();
  google::protobuf::erase_if(*light.mutable_graph()->mutable_initializer(), is_streamed);
  for_each_tensor(light, [&](onnx::TensorProto& tensor, const onnx::NodeProto* /*holder*/) {
    if (!find_external_data(tensor)) return;
    onnx::TensorProto whole = without_data(tensor);
    copy_data(tensor, model.folder(),
              [&](std::string_view piece) { whole.mutable_raw_data()->append(piece); });
    tensor = std::move(whole);
  });

  AtomicFile file(path);
  if (!with_data_file || weights.empty()) {
    write_one_file(file, light, weights, model.folder());
    return file.commit();
  }
  // Weights that start on a page can be mapped.
  constexpr size_t kPage = 4096;
  AtomicFile data(data_file_for(path));
  size_t offset = 0;
  for (const onnx::TensorProto* weight : weights) {
    const size_t gap = (kPage - offset % kPage) % kPage;
    data.append(std::string(gap, '\0'));
    copy_data(*weight, model.folder(), [&](std::string_view piece) { data.append(piece); });
    refer_to(*light.mutable_graph()->add_initializer() = without_data(*weight),
             {data_file_for(path).filename(), offset + gap}, data_bytes(*weight));
    offset += gap + data_bytes(*weight);
  }
  file.append(light.SerializeAsString());
  data.flush();
  file.flush();
  data.commit();
  file.commit();
}

}  // namespace ortdiag::graph
