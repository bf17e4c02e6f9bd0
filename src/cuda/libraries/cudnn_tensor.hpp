#pragma once
#include <vector>

#include "check.hpp"
#include "ortdiag/core/dtype.hpp"
#include "ortdiag/core/shape.hpp"

namespace ortdiag::cuda {

cudnnDataType_t cudnn_type(DType dtype);

std::vector<int> to_ints(Dims values);

// For cuDNN's per-operator routines, which take fewer than 2^31 elements.
using TensorDescriptor = Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;
TensorDescriptor dense_tensor_descriptor(DType dtype, Dims shape);
// With axes added or merged to make the 4 or 5 that most of those routines want.
TensorDescriptor tensor_descriptor(DType dtype, Dims shape);

// An activation tensor, and a vector with one value for each of its channels.
struct ChannelDescriptors {
  ChannelDescriptors(Dims shape, DType data_type, DType vector_type);

  TensorDescriptor data;
  TensorDescriptor per_channel;
};

}  // namespace ortdiag::cuda
