#include "fused_convolution_plan.hpp"

#include <algorithm>

#include "scalars.hpp"

namespace ortdiag::cuda {

FusedConvolutionPlan::FusedConvolutionPlan(Device& device, const ConvolutionProblem& problem,
                                           const Arguments& arguments)
    : problem_(at_least_2d(problem)),
      input_(tensor_descriptor(problem_.dtype, problem_.input)),
      output_(problem_.output, problem_.dtype, problem_.dtype),
      weight_(make_owned<decltype(weight_)>("cudnnCreateFilterDescriptor",
                                            cudnnCreateFilterDescriptor)),
      window_(make_owned<decltype(window_)>("cudnnCreateConvolutionDescriptor",
                                            cudnnCreateConvolutionDescriptor)),
      relu_(make_owned<decltype(relu_)>("cudnnCreateActivationDescriptor",
                                        cudnnCreateActivationDescriptor)) {
  const cudnnDataType_t type = cudnn_type(problem_.dtype);
  const auto rank = static_cast<int>(problem_.weight.size());
  check(cudnnSetFilterNdDescriptor(weight_.get(), type, CUDNN_TENSOR_NCHW, rank,
                                   to_ints(problem_.weight).data()),
        "cudnnSetFilterNdDescriptor");
  check(cudnnSetConvolutionNdDescriptor(
            window_.get(), rank - 2, to_ints(problem_.pads_before).data(),
            to_ints(problem_.strides).data(), to_ints(problem_.dilations).data(),
            CUDNN_CROSS_CORRELATION, type),
        "cudnnSetConvolutionNdDescriptor");
  const auto groups = static_cast<int>(problem_.input[1] / problem_.weight[1]);
  check(cudnnSetConvolutionGroupCount(window_.get(), groups), "cudnnSetConvolutionGroupCount");
  check(
      cudnnSetActivationDescriptor(relu_.get(), CUDNN_ACTIVATION_RELU, CUDNN_NOT_PROPAGATE_NAN, 0),
      "cudnnSetActivationDescriptor");
  choose_algorithm(device, arguments.convolution);
}

// Of the algorithms whose workspace fits the GPU's free memory.
size_t FusedConvolutionPlan::largest_workspace(const Device& device) const {
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  check(cudaMemGetInfo(&free_bytes, &total_bytes), "cudaMemGetInfo");
  const size_t usable = free_bytes - free_bytes / 10;
  size_t largest = 0;
  for (int algorithm = 0; algorithm < CUDNN_CONVOLUTION_FWD_ALGO_COUNT; ++algorithm) {
    size_t bytes = 0;
    const cudnnStatus_t status = cudnnGetConvolutionForwardWorkspaceSize(
        device.cudnn(), input_.get(), weight_.get(), window_.get(), output_.data.get(),
        static_cast<cudnnConvolutionFwdAlgo_t>(algorithm), &bytes);
    if (status == CUDNN_STATUS_SUCCESS && bytes <= usable) largest = std::max(largest, bytes);
  }
  return largest;
}

void FusedConvolutionPlan::choose_algorithm(Device& device,
                                            const ConvolutionPlan::Arguments& arguments) {
  const auto set_math = [&](cudnnMathType_t math) {
    check(cudnnSetConvolutionMathType(window_.get(), math), "cudnnSetConvolutionMathType");
  };
  set_math(device.options().tf32 ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH);
  // The search can take gigabytes, which the arena must not keep.
  const size_t bytes = largest_workspace(device);
  Arena transient(false);
  int found = 0;
  check(cudnnFindConvolutionForwardAlgorithmEx(device.cudnn(), input_.get(), arguments.input,
                                               weight_.get(), arguments.weight, window_.get(),
                                               output_.data.get(), arguments.output, 1, &found,
                                               &fastest_, transient.allocate(bytes), bytes),
        "cudnnFindConvolutionForwardAlgorithmEx");
  if (found == 0) fastest_.status = CUDNN_STATUS_NOT_SUPPORTED;
  if (fastest_.status == CUDNN_STATUS_SUCCESS) set_math(fastest_.mathType);
}

bool FusedConvolutionPlan::try_run(Device& device, const Arguments& arguments) const {
  if (fastest_.status != CUDNN_STATUS_SUCCESS) return false;
  const auto& [input, weight, output] = arguments.convolution;
  const Buffer workspace = device.buffer(fastest_.memory);
  // cuDNN always takes an addend. Without one it is given the output, times zero.
  const Scalar addend_factor(problem_.dtype, arguments.addend ? 1 : 0);
  const cudnnStatus_t status = cudnnConvolutionBiasActivationForward(
      device.cudnn(), Scalar(problem_.dtype, 1).get(), input_.get(), input, weight_.get(), weight,
      window_.get(), fastest_.algo, workspace.get(), fastest_.memory, addend_factor.get(),
      output_.data.get(), arguments.addend ? arguments.addend : output, output_.per_channel.get(),
      arguments.bias, relu_.get(), output_.data.get(), output);
  // cuDNN refuses some layouts as bad parameters. A real fault shows again in the unfused calls.
  if (status != CUDNN_STATUS_SUCCESS) return false;
  device.issued("cudnnConvolutionBiasActivationForward", status);
  return true;
}

}  // namespace ortdiag::cuda
