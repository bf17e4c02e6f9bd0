#include "cudnn_tensor.hpp"

#include "ortdiag/core/error.hpp"

namespace ortdiag::cuda {

cudnnDataType_t cudnn_type(DType dtype) {
  if (dtype == DType::Float16) return CUDNN_DATA_HALF;
  return dtype == DType::Double ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
}

std::vector<int> to_ints(Dims values) { return {values.begin(), values.end()}; }

TensorDescriptor dense_tensor_descriptor(DType dtype, Dims shape) {
  if (element_count(shape) > INT32_MAX) {
    throw InputError(
        "this cuDNN routine, which ONNX Runtime calls too, takes fewer than 2^31 elements, not " +
        format_shape(shape) + "; use a smaller shape");
  }
  auto descriptor =
      make_owned<TensorDescriptor>("cudnnCreateTensorDescriptor", cudnnCreateTensorDescriptor);
  check(cudnnSetTensorNdDescriptor(descriptor.get(), cudnn_type(dtype),
                                   static_cast<int>(shape.size()), to_ints(shape).data(),
                                   to_ints(dense_strides(shape)).data()),
        "cudnnSetTensorNdDescriptor");
  return descriptor;
}

TensorDescriptor tensor_descriptor(DType dtype, Dims shape) {
  Shape padded = to_shape(shape.first(std::min<size_t>(shape.size(), 4)));
  padded.resize(4, 1);
  if (shape.size() > 4) padded.push_back(element_count(shape.subspan(4)));
  return dense_tensor_descriptor(dtype, padded);
}

ChannelDescriptors::ChannelDescriptors(Dims shape, DType data_type, DType vector_type)
    : data(tensor_descriptor(data_type, shape)) {
  Shape vector_shape(shape.size(), 1);
  vector_shape[1] = shape[1];
  per_channel = tensor_descriptor(vector_type, vector_shape);
}

}  // namespace ortdiag::cuda
