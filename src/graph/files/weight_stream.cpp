#include "weight_stream.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>

namespace ortdiag::graph {
namespace {

constexpr size_t kPieceBytes = size_t{4} << 20U;
constexpr const char* kStoredAsFloat = "ortdiag/stored_as_float32";

bool is_stored_as_float(const onnx::TensorProto& tensor) {
  return tensor.data_type() == onnx::TensorProto::FLOAT16 &&
         std::ranges::any_of(tensor.external_data(),
                             [](const auto& entry) { return entry.key() == kStoredAsFloat; });
}

}  // namespace

size_t data_bytes(const onnx::TensorProto& tensor) {
  return storage_bytes(dtype_from_onnx(tensor.data_type()),
                       element_count(Dims(tensor.dims().data(), tensor.dims_size())));
}

bool stream_data(const onnx::TensorProto& tensor, const std::filesystem::path& folder,
                 const std::function<void(std::string_view)>& take) {
  const std::optional<ExternalData> external = find_external_data(tensor);
  if (!external) {
    take(tensor.raw_data());
    return true;
  }
  const bool rounds = is_stored_as_float(tensor);
  std::ifstream file(folder / external->location, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(external->offset));
  std::string piece;
  for (size_t left = data_bytes(tensor) * (rounds ? 2 : 1); left > 0; left -= piece.size()) {
    piece.resize(std::min(left, kPieceBytes));
    if (!file.read(piece.data(), std::ssize(piece))) return false;
    if (!rounds) {
      take(piece);
      continue;
    }
    const Tensor halves = Tensor::zeros(DType::Float16, Shape{std::ssize(piece) / 4});
    round_to_float16(std::as_bytes(std::span(piece)), halves.view());
    take({reinterpret_cast<const char*>(halves.data.data()), halves.data.size()});
  }
  return true;
}

void read_as_float16(onnx::TensorProto& reference) {
  reference.set_data_type(onnx::TensorProto::FLOAT16);
  reference.add_external_data()->set_key(kStoredAsFloat);
}

void round_to_float16(std::span<const std::byte> floats, const TensorView& halves) {
  for (int64_t i = 0, count = halves.count(); i < count; ++i) {
    float value = 0;
    std::memcpy(&value, &floats[i * sizeof value], sizeof value);
    set_element(halves, i, value);
  }
}

}  // namespace ortdiag::graph
