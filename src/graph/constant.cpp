#include "ortdiag/graph/constant.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "files/proto.hpp"
#include "files/weight_stream.hpp"

namespace ortdiag::graph {

Constant::Constant(Tensor tensor) : tensor_(std::move(tensor)), is_read_(true) {}

Constant::Constant(std::shared_ptr<const onnx::TensorProto> source,
                   std::shared_ptr<const std::filesystem::path> folder)
    : tensor_{
          dtype_from_onnx(source->data_type()), {source->dims().begin(), source->dims().end()}, {}},
      source_(std::move(source)),
      folder_(std::move(folder)) {}

std::shared_ptr<const Constant> Constant::blank(DType dtype, const Shape& shape) {
  auto tensor = std::make_shared<onnx::TensorProto>();
  tensor->set_data_type(static_cast<int>(dtype));
  tensor->mutable_dims()->Assign(shape.begin(), shape.end());
  // To whoever does read it, the data is missing.
  refer_to(*tensor, {"null"}, data_bytes(*tensor));
  return std::make_shared<const Constant>(tensor, std::make_shared<std::filesystem::path>("/dev"));
}

std::optional<Tensor> Constant::read_once() const {
  if (is_read_) return tensor_;
  const std::optional<ExternalData> external = find_external_data(*source_);
  if (!external || bits(dtype()) == 0) return to_tensor(*source_);
  Tensor tensor = Tensor::zeros(dtype(), shape());
  auto* end = reinterpret_cast<char*>(tensor.data.data());
  const bool is_whole = stream_data(
      *source_, *folder_, [&](std::string_view piece) { end = std::ranges::copy(piece, end).out; });
  return is_whole ? std::optional(std::move(tensor)) : std::nullopt;
}

Range Constant::range() const {
  if (range_) return *range_;
  float least = 0;
  float most = 0;
  const auto take = [&](std::string_view piece) {
    for (size_t at = 0; at < piece.size(); at += sizeof(float)) {
      float value = 0;
      std::memcpy(&value, &piece[at], sizeof value);
      least = std::min(least, value);
      most = std::max(most, value);
    }
  };
  bool is_whole = false;
  if (!is_read_ && find_external_data(*source_)) {
    is_whole = stream_data(*source_, *folder_, take);
  } else if (const Tensor* tensor = read()) {
    take({reinterpret_cast<const char*>(tensor->data.data()), tensor->data.size()});
    is_whole = true;
  }
  // Missing data may be anything.
  range_ = is_whole ? Range{least, most} : Range{0, INFINITY};
  return *range_;
}

std::shared_ptr<const Constant> Constant::in_float16(bool is_deferred) const {
  if (source_ && find_external_data(*source_)) {
    auto reference = std::make_shared<onnx::TensorProto>(*source_);
    read_as_float16(*reference);
    auto half = std::make_shared<const Constant>(reference, folder_);
    return is_deferred ? half : std::make_shared<const Constant>(half->read_once().value());
  }
  Tensor half = Tensor::zeros(DType::Float16, shape());
  round_to_float16(read()->data, half.view());
  return std::make_shared<const Constant>(std::move(half));
}

const Tensor* Constant::read() const {
  if (is_read_) return &tensor_;
  std::optional<Tensor> tensor = read_once();
  if (!tensor) return nullptr;
  tensor_.data = std::move(tensor->data);
  is_read_ = true;
  return &tensor_;
}

}  // namespace ortdiag::graph
