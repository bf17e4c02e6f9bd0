#pragma once
#include <array>
#include <filesystem>
#include <optional>
#include <string>

namespace ortdiag::runtime {

constexpr const char* kDriverLibrary = "libcuda.so.1";
constexpr const char* kCudaModule = "libortdiag_cuda.so";

struct NvidiaLibrary {
  const char* name;
  const char* file;
  const char* pip_package;  // Null if the back end works without it.

  // From the system or from a pip package, for the rest of the process. Returns where it is.
  std::optional<std::filesystem::path> load() const;
  std::string how_to_get() const;
};

// Each comes after those that it needs. cuDNN loads NVRTC itself, by name, for some of its engines.
constexpr std::array kNvidiaLibraries{
    NvidiaLibrary{"CUDA runtime", "libcudart.so.13", "nvidia-cuda-runtime"},
    NvidiaLibrary{"cuBLASLt", "libcublasLt.so.13", "nvidia-cublas"},
    NvidiaLibrary{"cuBLAS", "libcublas.so.13", "nvidia-cublas"},
    NvidiaLibrary{"NVRTC", "libnvrtc.so.13", nullptr},
    NvidiaLibrary{"cuDNN", "libcudnn.so.9", "nvidia-cudnn-cu13"},
    NvidiaLibrary{"CUPTI", "libcupti.so.13", "nvidia-cuda-cupti"},
};

}  // namespace ortdiag::runtime
