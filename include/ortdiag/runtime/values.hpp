// ONNX Runtime's C++ API, bound at run time, and the conversions between its values and ours. The
// runner shares these, so they use only calls that release 1.19 has.
#pragma once
#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <functional>
#include <span>

#include "ortdiag/core/tensor.hpp"
#include "ortdiag/inputs/inputs.hpp"

namespace ortdiag::runtime {

// ONNX Runtime numbers the newest element types in another order than ONNX does.
ONNXTensorElementDataType to_ort_type(DType dtype);
DType from_ort_type(ONNXTensorElementDataType type);
// `level` is the number of a placement::Level.
GraphOptimizationLevel to_ort_level(int level);

using inputs::Feed;

const Ort::MemoryInfo& host_memory();

// The result borrows the data.
Ort::Value wrap(const TensorView& host_tensor);

// Names and values in the form that Session::Run takes. They borrow the feeds' data.
struct OrtFeeds {
  explicit OrtFeeds(std::span<const Feed> feeds);
  std::vector<const char*> names;
  std::vector<Ort::Value> values;
};
std::vector<const char*> c_strings(const std::vector<std::string>& strings);

// Flattens sequences and maps. `download` fetches a tensor that is on the device.
using Download = std::function<void(void* to, const TensorView& from)>;
std::vector<Tensor> to_tensors(std::span<const Ort::Value> values, const Download& download = {});

}  // namespace ortdiag::runtime
