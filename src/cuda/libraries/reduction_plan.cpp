#include "reduction_plan.hpp"

#include "scalars.hpp"

namespace ortdiag::cuda {
namespace {

// The axes stay as they are, as in ONNX Runtime, since cuDNN picks its kernel by them.
TensorDescriptor descriptor_with_three_axes(DType dtype, Dims shape) {
  constexpr size_t kFewestAxes = 3;
  Shape padded = to_shape(shape);
  if (padded.size() < kFewestAxes) padded.resize(kFewestAxes, 1);
  return dense_tensor_descriptor(dtype, padded);
}

}  // namespace

bool ReductionPlan::is_possible(Dims input, Dims output) {
  const int64_t count = element_count(input);
  // cuDNN is known to go wrong when there is nothing to reduce, and ONNX Runtime avoids that too.
  return input.size() <= CUDNN_DIM_MAX && count > element_count(output) && count <= INT32_MAX;
}

ReductionPlan::ReductionPlan(Device& device, DType dtype, Dims input, Dims output,
                             cudnnReduceTensorOp_t operation, Indices indices)
    : dtype_(dtype),
      input_(descriptor_with_three_axes(dtype, input)),
      output_(descriptor_with_three_axes(dtype, output)),
      reduction_(make_owned<decltype(reduction_)>("cudnnCreateReduceTensorDescriptor",
                                                  cudnnCreateReduceTensorDescriptor)),
      output_bytes_(storage_bytes(dtype, element_count(output))) {
  const cudnnDataType_t arithmetic = dtype == DType::Double ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
  const cudnnReduceTensorIndices_t wanted = indices == Indices::None
                                                ? CUDNN_REDUCE_TENSOR_NO_INDICES
                                                : CUDNN_REDUCE_TENSOR_FLATTENED_INDICES;
  check(cudnnSetReduceTensorDescriptor(reduction_.get(), operation, arithmetic, CUDNN_PROPAGATE_NAN,
                                       wanted, CUDNN_32BIT_INDICES),
        "cudnnSetReduceTensorDescriptor");
  check(cudnnGetReductionWorkspaceSize(device.cudnn(), reduction_.get(), input_.get(),
                                       output_.get(), &workspace_bytes_),
        "cudnnGetReductionWorkspaceSize");
  check(cudnnGetReductionIndicesSize(device.cudnn(), reduction_.get(), input_.get(), output_.get(),
                                     &index_bytes_),
        "cudnnGetReductionIndicesSize");
}

Buffer ReductionPlan::run(Device& device, void* out, const void* in) const {
  const Buffer workspace = device.buffer(workspace_bytes_);
  Buffer indices = device.buffer(index_bytes_);
  // ONNX Runtime clears the result first, at the cost of a launch.
  device.zero(out, output_bytes_);
  device.issued("cudnnReduceTensor",
                cudnnReduceTensor(device.cudnn(), reduction_.get(), indices.get(), index_bytes_,
                                  workspace.get(), workspace_bytes_, Scalar(dtype_, 1).get(),
                                  input_.get(), in, Scalar(dtype_, 0).get(), output_.get(), out));
  return indices;
}

}  // namespace ortdiag::cuda
