#include "ortdiag/runtime/values.hpp"

#include <cstring>

#include <algorithm>
#include <array>

namespace ortdiag::runtime {
namespace {

struct RenumberedType {
  DType dtype;
  int number;
};
constexpr std::array<RenumberedType, 3> kRenumberedTypes{
    {{DType::Uint2, 24}, {DType::Int2, 25}, {DType::Float8E8M0, 26}}};

Ort::Value string_tensor(Dims shape, const std::string& word) {
  auto value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), shape.data(),
                                        shape.size(), ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
  const std::vector<const char*> words(element_count(shape), word.c_str());
  if (!words.empty()) value.FillStringTensor(words.data(), words.size());
  return value;
}

void flatten(const Ort::Value& value, const Download& download, std::vector<Tensor>& tensors) {
  if (!value || !value.HasValue()) return;
  if (!value.IsTensor()) {
    for (size_t i = 0; i < value.GetCount(); ++i) {
      flatten(value.GetValue(static_cast<int>(i), Ort::AllocatorWithDefaultOptions()), download,
              tensors);
    }
    return;
  }
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  const DType dtype = from_ort_type(info.GetElementType());
  Tensor& tensor = tensors.emplace_back(Tensor::zeros(dtype, info.GetShape()));
  if (tensor.data.empty()) return;
  void* data = const_cast<Ort::Value&>(value).GetTensorMutableRawData();
  if (value.GetTensorMemoryInfo().GetDeviceType() == OrtMemoryInfoDeviceType_GPU) {
    download(tensor.data.data(), {dtype, tensor.shape, data});
  } else {
    std::memcpy(tensor.data.data(), data, tensor.data.size());
  }
}

}  // namespace

ONNXTensorElementDataType to_ort_type(DType dtype) {
  const auto* moved = std::ranges::find(kRenumberedTypes, dtype, &RenumberedType::dtype);
  return static_cast<ONNXTensorElementDataType>(
      moved == kRenumberedTypes.end() ? static_cast<int>(dtype) : moved->number);
}

DType from_ort_type(ONNXTensorElementDataType type) {
  const auto* moved =
      std::ranges::find(kRenumberedTypes, static_cast<int>(type), &RenumberedType::number);
  return moved == kRenumberedTypes.end() ? dtype_from_onnx(type) : moved->dtype;
}

GraphOptimizationLevel to_ort_level(int level) {
  constexpr std::array kLevels{ORT_DISABLE_ALL, ORT_ENABLE_BASIC, ORT_ENABLE_EXTENDED,
                               ORT_ENABLE_ALL};
  return kLevels.at(level);
}

const Ort::MemoryInfo& host_memory() {
  static const Ort::MemoryInfo info =
      Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  return info;
}

Ort::Value wrap(const TensorView& host_tensor) {
  return Ort::Value::CreateTensor(host_memory(), host_tensor.data, host_tensor.bytes(),
                                  host_tensor.shape.data(), host_tensor.rank(),
                                  to_ort_type(host_tensor.dtype));
}

OrtFeeds::OrtFeeds(std::span<const Feed> feeds) {
  for (const Feed& feed : feeds) {
    const auto tensor = [&] {
      return feed.tensor.dtype == DType::String ? string_tensor(feed.tensor.shape, feed.word)
                                                : wrap(feed.tensor.view());
    };
    names.push_back(feed.name.c_str());
    if (!feed.is_sequence) {
      values.push_back(tensor());
      continue;
    }
    std::vector<Ort::Value> two;
    while (two.size() < 2) two.push_back(tensor());
    values.push_back(Ort::Value::CreateSequence(two));
  }
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& text : strings) pointers.push_back(text.c_str());
  return pointers;
}

std::vector<Tensor> to_tensors(std::span<const Ort::Value> values, const Download& download) {
  std::vector<Tensor> tensors;
  for (const Ort::Value& value : values) flatten(value, download, tensors);
  return tensors;
}

}  // namespace ortdiag::runtime
