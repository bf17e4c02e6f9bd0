#include "device.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>

#include "ortdiag/core/error.hpp"

namespace ortdiag::runner {
namespace {

// cuDNN is there once a node has used it.
std::string cudnn_in_words() {
  void* cudnn = dlopen("libcudnn.so.9", RTLD_LAZY | RTLD_NOLOAD);
  void* function = cudnn ? dlsym(cudnn, "cudnnGetVersion") : nullptr;
  if (!function) return "";
  const size_t version = reinterpret_cast<size_t (*)()>(function)();
  return fmt::format(", cuDNN {}.{}", version / 10000, version % 10000 / 100);
}

}  // namespace

template <class... Arguments>
void Device::call(const char* function, Arguments... arguments) const {
  // A library's handle also finds the symbols of those that it needs.
  void* address = dlsym(provider_, function);
  if (!address) throw EnvironmentError(fmt::format("its CUDA runtime lacks {}", function));
  const int status = reinterpret_cast<int (*)(Arguments...)>(address)(arguments...);
  if (status == 0) return;
  auto* explain = reinterpret_cast<const char* (*)(int)>(dlsym(provider_, "cudaGetErrorString"));
  throw EnvironmentError(fmt::format("CUDA failure {}: {}", status, explain(status)));
}

Device::Device(const std::filesystem::path& provider_library, int id)
    : provider_(dlopen(provider_library.c_str(), RTLD_LAZY | RTLD_NOLOAD)), id_(id) {
  if (!provider_) throw EnvironmentError(provider_library.string() + " was not loaded");
  call("cudaSetDevice", id);
  // This creates the context, so its memory is not charged to the model.
  call("cudaMemGetInfo", &free_at_start_, &total_bytes_);
}

bool Device::provider_uses_cupti() const {
  return dlsym(provider_, "cuptiActivityEnable") != nullptr;
}

int Device::cuda_version() const {
  int version = 0;
  call("cudaRuntimeGetVersion", &version);
  return version;
}

Machine Device::read_machine() const {
  // The struct changes with each release of CUDA, but the name is always its first field.
  alignas(std::max_align_t) std::array<char, 8192> properties{};
  call("cudaGetDeviceProperties", properties.data(), id_);
  size_t free_now = 0;
  size_t total = 0;
  call("cudaMemGetInfo", &free_now, &total);
  const int cuda = cuda_version();
  return {.gpu = properties.data(),
          .libraries = fmt::format("CUDA {}.{}{}", cuda / 1000, cuda % 1000 / 10, cudnn_in_words()),
          .total_bytes = total_bytes_,
          .session_bytes = free_at_start_ - std::min(free_now, free_at_start_)};
}

void Device::download(void* to, const TensorView& from) const {
  constexpr int kDeviceToHost = 2;
  call("cudaMemcpy", to, from.data, from.bytes(), kDeviceToHost);
}

void Device::synchronize() const { call("cudaDeviceSynchronize"); }

}  // namespace ortdiag::runner
