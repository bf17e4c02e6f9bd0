// Reads a weight's data a piece at a time, so that no weight need fit in memory.
#pragma once
#include <functional>
#include <span>

#include "proto.hpp"

namespace ortdiag::graph {

size_t data_bytes(const onnx::TensorProto& tensor);
// Hands over a tensor's raw data, from wherever it is. Returns false if its file ends early.
bool stream_data(const onnx::TensorProto& tensor, const std::filesystem::path& folder,
                 const std::function<void(std::string_view)>& take);

// Turns a reference to float32 data into a float16 tensor, which stream_data() rounds as it reads.
// No other program understands such a tensor.
void read_as_float16(onnx::TensorProto& reference);
void round_to_float16(std::span<const std::byte> floats, const TensorView& halves);

}  // namespace ortdiag::graph
