#pragma once
#include <filesystem>
#include <memory>
#include <optional>

#include "ortdiag/backend/cuda_module.hpp"

namespace ortdiag::system {

// The newest CUDA that the driver supports, as in 12040 for 12.4. Empty if there is no driver.
std::optional<int> driver_cuda_version();

// As nvidia-smi names the card that CUDA would use. Empty if there is none. This starts no driver
// in the process, which takes long.
std::optional<std::string> present_gpu_name();

// Throws EnvironmentError, saying what is missing.
std::unique_ptr<backend::CudaBackend> open_gpu(const backend::CudaOptions& options);
// The same with a given build of the CUDA back end, whose libraries must be loadable.
std::unique_ptr<backend::CudaBackend> open_cuda_module(const std::filesystem::path& module,
                                                       const backend::CudaOptions& options);

}  // namespace ortdiag::system
