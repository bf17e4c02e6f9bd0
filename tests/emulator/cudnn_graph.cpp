// The real cuDNN plans each convolution, for a described H100. Only the execution is a double, and
// it works from what was set on the descriptors, not from the ONNX node.
#include <dlfcn.h>

#include <cmath>
#include <cstring>
#include <map>
#include <memory>
#include <string_view>

#include "convolve.hpp"

namespace emulator {
namespace {

template <class Function>
Function* real(const char* name) {
  static void* const library = dlopen("libcudnn.so.9", RTLD_NOW | RTLD_NOLOAD);
  return reinterpret_cast<Function*>(dlsym(library, name));
}
#define REAL(function) emulator::real<decltype(function)>(#function)

// What was set on a descriptor. Every value that is read back here fits 64 bits.
struct Recorded {
  std::map<cudnnBackendAttributeName_t, std::vector<int64_t>> numbers;
  std::map<cudnnBackendAttributeName_t, std::shared_ptr<Recorded>> links;
  bool uses_tensor_cores = false;  // Of a plan.

  const Recorded& at(cudnnBackendAttributeName_t name) const { return *links.at(name); }
};
std::map<const void*, std::shared_ptr<Recorded>> recorded;
char the_handle;

cudnnBackendDescriptor_t described_gpu() {
  constexpr std::string_view kJson =
      R"({"deviceName":"described","deviceVer":900,"driverVer":13000,"cudaDeviceId":0,
    "pciDeviceId":0,"isTccDriver":0,"multiProcessorCount":132,"maxSharedMemoryPerBlockOptin":232448,"maxThreadsPerSM":2048,
    "reservedSharedMemoryPerBlock":1024,"maxSharedMemoryPerBlock":49152,"maxCtasPerSM":16,"maxRegistersPerSM":65536,
    "regsPerBlock":65536,"warpSize":32,"maxThreadsPerBlock":1024,"maxBlockSize":[1024,1024,64],
    "maxGridSize":[2147483647,65535,65535],"supportCoopLaunch":1,"totalGlobalMem":17179869184,"l2CacheSize":4194304,
    "smClockRateKHz":1500000,"memClockRateKHz":2000000,"memoryBusWidth":5120,"oversizedSharedMemoryPerBlock":0})";
  static cudnnBackendDescriptor_t gpu = nullptr;
  if (gpu) return gpu;
  REAL(cudnnBackendCreateDescriptor)(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &gpu);
  REAL(cudnnBackendSetAttribute)(gpu, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                                 kJson.size(), kJson.data());
  require(cudnnBackendFinalize(gpu) == CUDNN_STATUS_SUCCESS,
          "this cuDNN does not accept the description of a GPU");
  return gpu;
}

cudnnStatus_t attach_gpu(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name) {
  cudnnBackendDescriptor_t gpu = described_gpu();
  return REAL(cudnnBackendSetAttribute)(descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                                        static_cast<const void*>(&gpu));
}

Operand bound_operand(const Recorded& tensor, const Recorded& binding) {
  Operand operand{{static_cast<cudnnDataType_t>(tensor.numbers.at(CUDNN_ATTR_TENSOR_DATA_TYPE)[0]),
                   tensor.numbers.at(CUDNN_ATTR_TENSOR_DIMENSIONS),
                   tensor.numbers.at(CUDNN_ATTR_TENSOR_STRIDES)}};
  const std::vector<int64_t>& ids = binding.numbers.at(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const int64_t address =
      binding.numbers.at(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)
          .at(std::ranges::find(ids, tensor.numbers.at(CUDNN_ATTR_TENSOR_UNIQUE_ID)[0]) -
              ids.begin());
  require(address % tensor.numbers.at(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT)[0] == 0,
          "a tensor is less aligned than promised");
  std::memcpy(static_cast<void*>(&operand.data), &address, sizeof operand.data);
  return operand;
}

bool runs_on_tensor_cores(cudnnBackendDescriptor_t config) {
  cudnnBackendDescriptor_t engine = nullptr;
  REAL(cudnnBackendCreateDescriptor)(CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine);
  int64_t count = 0;
  REAL(cudnnBackendGetAttribute)(config, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                 1, &count, static_cast<void*>(&engine));
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes{};
  REAL(cudnnBackendGetAttribute)(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                 CUDNN_TYPE_NUMERICAL_NOTE, notes.size(), &count, notes.data());
  cudnnBackendDestroyDescriptor(engine);
  return std::count(notes.begin(), notes.begin() + count, CUDNN_NUMERICAL_NOTE_TENSOR_CORE) > 0;
}

}  // namespace
}  // namespace emulator

using namespace emulator;

extern "C" {

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  *handle = reinterpret_cast<cudnnHandle_t>(&the_handle);
  return CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnDestroy(cudnnHandle_t /*handle*/) { return CUDNN_STATUS_SUCCESS; }
cudnnStatus_t cudnnSetStream(cudnnHandle_t /*handle*/, cudaStream_t /*stream*/) {
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t* descriptor) {
  ++controls().descriptors_made;
  const cudnnStatus_t status = REAL(cudnnBackendCreateDescriptor)(type, descriptor);
  recorded[*descriptor] = std::make_shared<Recorded>();
  return type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR
             ? attach_gpu(*descriptor, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP)
             : status;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void* values) {
  if (name == CUDNN_ATTR_OPERATIONGRAPH_HANDLE) return CUDNN_STATUS_SUCCESS;
  if (name == CUDNN_ATTR_EXECUTION_PLAN_HANDLE)
    return attach_gpu(descriptor, CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP);

  Recorded& record = *recorded.at(descriptor);
  if (name == CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)
    record.uses_tensor_cores =
        runs_on_tensor_cores(*static_cast<const cudnnBackendDescriptor_t*>(values));
  if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    record.links[name] = recorded.at(*static_cast<const cudnnBackendDescriptor_t*>(values));
  } else if (type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR) {
    record.numbers[name].resize(count);
    std::memcpy(record.numbers[name].data(), values, count * sizeof(int64_t));
  } else if (type == CUDNN_TYPE_FLOAT || type == CUDNN_TYPE_DOUBLE) {
    record.numbers[name] = {
        std::llround(scalar(values, type == CUDNN_TYPE_DOUBLE ? CUDA_R_64F : CUDA_R_32F))};
  } else {
    record.numbers[name] = {*static_cast<const int*>(values)};
  }
  return REAL(cudnnBackendSetAttribute)(descriptor, name, type, count, values);
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t room,
                                       int64_t* count, void* values) {
  // A configuration leads back to its graph through the heuristic that proposed it.
  for (int64_t i = 0; name == CUDNN_ATTR_ENGINEHEUR_RESULTS && i < room; ++i) {
    recorded[static_cast<cudnnBackendDescriptor_t*>(values)[i]] = recorded.at(descriptor);
  }
  return REAL(cudnnBackendGetAttribute)(descriptor, name, type, room, count, values);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t /*handle*/, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t variant_pack) {
  const Recorded& op = recorded.at(plan)
                           ->at(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)
                           .at(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH)
                           .at(CUDNN_ATTR_OPERATIONGRAPH_OPS);
  const Recorded& binding = *recorded.at(variant_pack);
  const bool backwards = op.links.contains(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX);
  const Operand x = bound_operand(op.at(backwards ? CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX
                                                  : CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X),
                                  binding);
  const Operand w = bound_operand(op.at(backwards ? CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W
                                                  : CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W),
                                  binding);
  const Operand y = bound_operand(op.at(backwards ? CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY
                                                  : CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y),
                                  binding);
  const Recorded& convolution =
      op.at(backwards ? CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC
                      : CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC);
  require(convolution.numbers.at(CUDNN_ATTR_CONVOLUTION_CONV_MODE)[0] == CUDNN_CROSS_CORRELATION,
          "only cross-correlation is emulated");

  const auto alpha = op.numbers.find(backwards ? CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA
                                               : CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA);
  require(alpha != op.numbers.end() && alpha->second[0] == 1,
          "without an alpha of 1, a real GPU scales the result to 0");

  controls().used_tensor_cores = recorded.at(plan)->uses_tensor_cores;
  Sliding window;
  std::ranges::copy(convolution.numbers.at(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
                    window.strides.begin());
  std::ranges::copy(convolution.numbers.at(CUDNN_ATTR_CONVOLUTION_DILATIONS),
                    window.dilations.begin());
  std::ranges::copy(convolution.numbers.at(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS),
                    window.pads.begin());
  queue(Work::Kernel, [=] { convolve(x, w, y, window, backwards); });
  return CUDNN_STATUS_SUCCESS;
}
}
