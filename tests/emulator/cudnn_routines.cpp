// Doubles of cuDNN's per-operator routines. Their descriptors are the real library's.
#include <cmath>
#include <numeric>

#include "cudnn_tensors.hpp"

namespace emulator {
namespace {

template <class Visit>
void for_each_in_channel(const Volume& tensor, int64_t channel, Visit visit) {
  for (int64_t i = 0; i < tensor.dims[0] * tensor.positions(); ++i) {
    visit(
        tensor.offset(i / tensor.positions(), channel, tensor.coordinates(i % tensor.positions())));
  }
}

bool is_per_channel(const Volume& vector, const Volume& data) {
  return vector.dims[0] == 1 && vector.dims[1] == data.dims[1] && vector.positions() == 1;
}

bool overwrites(const void* alpha, const void* beta, const Volume& data) {
  return scalar(alpha, data.type) == 1 && scalar(beta, data.type) == 0;
}

struct BatchNorm {
  Volume data;
  Volume parameters;
  const void* x;
  void* y;
  const void* scale;
  const void* shift;
  double epsilon;

  bool is_valid(cudnnBatchNormMode_t mode) const {
    return mode == CUDNN_BATCHNORM_SPATIAL && is_per_channel(parameters, data) &&
           parameters.type == (data.type == CUDA_R_64F ? CUDA_R_64F : CUDA_R_32F);
  }

  void apply(const std::vector<double>& means, const std::vector<double>& variances) const {
    std::vector<double> values = data.read(x);
    const std::vector<double> scales = parameters.read(scale);
    const std::vector<double> shifts = parameters.read(shift);
    for (int64_t c = 0; c < data.dims[1]; ++c) {
      for_each_in_channel(data, c, [&](int64_t at) {
        values[at] =
            (values[at] - means[c]) / std::sqrt(variances[c] + epsilon) * scales[c] + shifts[c];
      });
    }
    write(y, values, data.type);
  }

  void train(void* saved_mean, void* saved_inverse_deviation) const {
    const std::vector<double> values = data.read(x);
    const auto count = static_cast<double>(data.dims[0] * data.positions());
    std::vector<double> means(data.dims[1]);
    std::vector<double> variances(data.dims[1]);
    for (int64_t c = 0; c < data.dims[1]; ++c) {
      for_each_in_channel(data, c, [&](int64_t at) { means[c] += values[at] / count; });
      for_each_in_channel(
          data, c, [&](int64_t at) { variances[c] += std::pow(values[at] - means[c], 2) / count; });
    }
    apply(means, variances);
    if (!saved_mean) return;
    for (double& variance : variances) variance = 1 / std::sqrt(variance + epsilon);
    write(saved_mean, means, parameters.type);
    write(saved_inverse_deviation, variances, parameters.type);
  }
};

std::vector<double> pooled(const Volume& in, const Volume& out, const Volume& window,
                           const Sliding& sliding, cudnnPoolingMode_t mode,
                           const std::vector<double>& values) {
  std::vector<double> result(out.extent());
  for (int64_t i = 0; i < out.dims[0] * out.dims[1] * out.positions(); ++i) {
    const int64_t sample = i / out.positions() / out.dims[1];
    const int64_t channel = i / out.positions() % out.dims[1];
    const auto position = out.coordinates(i % out.positions());
    double largest = -HUGE_VAL;
    double sum = 0;
    int64_t count = 0;
    for (int64_t tap = 0; tap < window.positions(); ++tap) {
      const auto source = sliding.source(position, window.coordinates(tap));
      if (!in.contains(source)) continue;
      const double value = values[in.offset(sample, channel, source)];
      largest = std::max(largest, value);
      sum += value;
      ++count;
    }
    if (mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING) count = window.positions();
    result[out.offset(sample, channel, position)] =
        mode == CUDNN_POOLING_MAX ? largest : sum / static_cast<double>(count);
  }
  return result;
}

}  // namespace
}  // namespace emulator

using namespace emulator;

extern "C" {

cudnnStatus_t cudnnAddTensor(cudnnHandle_t /*handle*/, const void* alpha,
                             cudnnTensorDescriptor_t bias_descriptor, const void* bias,
                             const void* beta, cudnnTensorDescriptor_t descriptor, void* data) {
  const Volume vector = volume(bias_descriptor);
  const Volume tensor = volume(descriptor);
  if (!is_per_channel(vector, tensor) || vector.type != tensor.type) return CUDNN_STATUS_BAD_PARAM;
  queue(Work::Kernel, [=, added = scalar(alpha, tensor.type), kept = scalar(beta, tensor.type)] {
    const std::vector<double> biases = vector.read(bias);
    std::vector<double> values = tensor.read(data);
    for (int64_t c = 0; c < tensor.dims[1]; ++c)
      for_each_in_channel(tensor, c,
                          [&](int64_t at) { values[at] = added * biases[c] + kept * values[at]; });
    write(data, values, tensor.type);
  });
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBatchNormalizationForwardInference(
    cudnnHandle_t /*handle*/, cudnnBatchNormMode_t mode, const void* alpha, const void* beta,
    cudnnTensorDescriptor_t x_descriptor, const void* x, cudnnTensorDescriptor_t /*y_descriptor*/,
    void* y, cudnnTensorDescriptor_t parameters, const void* scale, const void* shift,
    const void* mean, const void* variance, double epsilon) {
  const BatchNorm norm{volume(x_descriptor), volume(parameters), x, y, scale, shift, epsilon};
  if (!norm.is_valid(mode) || !overwrites(alpha, beta, norm.data)) return CUDNN_STATUS_BAD_PARAM;
  queue(Work::Kernel,
        [=] { norm.apply(norm.parameters.read(mean), norm.parameters.read(variance)); });
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBatchNormalizationForwardTraining(
    cudnnHandle_t /*handle*/, cudnnBatchNormMode_t mode, const void* alpha, const void* beta,
    cudnnTensorDescriptor_t x_descriptor, const void* x, cudnnTensorDescriptor_t /*y_descriptor*/,
    void* y, cudnnTensorDescriptor_t parameters, const void* scale, const void* shift,
    double /*factor*/, void* running_mean, void* /*running_variance*/, double epsilon,
    void* saved_mean, void* saved_inverse_deviation) {
  const BatchNorm norm{volume(x_descriptor), volume(parameters), x, y, scale, shift, epsilon};
  if (!norm.is_valid(mode) || !overwrites(alpha, beta, norm.data) || running_mean)
    return CUDNN_STATUS_BAD_PARAM;
  queue(Work::Kernel, [=] { norm.train(saved_mean, saved_inverse_deviation); });
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t /*handle*/, cudnnPoolingDescriptor_t pooling,
                                  const void* alpha, cudnnTensorDescriptor_t x_descriptor,
                                  const void* x, const void* beta,
                                  cudnnTensorDescriptor_t y_descriptor, void* y) {
  cudnnPoolingMode_t mode{};
  cudnnNanPropagation_t nans{};
  int rank = 0;
  std::array<int, 3> size{1, 1, 1};
  std::array<int, 3> pads{};
  std::array<int, 3> strides{1, 1, 1};
  cudnnGetPoolingNdDescriptor(pooling, 3, &mode, &nans, &rank, size.data(), pads.data(),
                              strides.data());
  if (rank == 2) {
    size[2] = 1;
    strides[2] = 1;
    pads[2] = 0;
  }

  // cuDNN follows the output's shape, whatever cudnnGetPoolingNdForwardOutputDim advises. ONNX
  // Runtime relies on that.
  const Volume in = volume(x_descriptor);
  const Volume out = volume(y_descriptor);
  if (in.dims[0] != out.dims[0] || in.dims[1] != out.dims[1] || !overwrites(alpha, beta, in))
    return CUDNN_STATUS_BAD_PARAM;
  const Volume window(CUDNN_DATA_FLOAT, std::array<int64_t, 5>{1, 1, size[0], size[1], size[2]},
                      {});
  const Sliding sliding{
      {strides[0], strides[1], strides[2]}, {1, 1, 1}, {pads[0], pads[1], pads[2]}};
  queue(Work::Kernel,
        [=] { write(y, pooled(in, out, window, sliding, mode, in.read(x)), out.type); });
  return CUDNN_STATUS_SUCCESS;
}
}
