// The contract between the program and the CUDA module, which are always built together.
#pragma once
#include <string>

#include "ortdiag/backend/backend.hpp"

namespace ortdiag::backend {

struct CudaOptions {
  bool tf32 = true;  // ONNX Runtime's use_tf32.
  // Time cuDNN's candidate plans, rather than take its first as ONNX Runtime does.
  bool autotune = false;
  bool cupti = true;  // If false, CUDA events time the nodes.
  // If false, each tensor is an allocation of its own, whose bounds a sanitizer knows.
  bool pools_memory = true;
  bool keeps_records = false;  // Whether a trace comes with CUPTI's raw records.
};

class CudaBackend : public Backend {
 public:
  virtual std::string device_name() const = 0;
  virtual size_t memory_bytes() const = 0;
  // "CUDA 13.0, cuDNN 9.19.0"
  virtual std::string library_versions() const = 0;
};

// The caller owns the result. Throws EnvironmentError if there is no usable GPU.
using OpenCudaBackend = CudaBackend*(const CudaOptions&);
constexpr const char* kOpenCudaBackend = "ortdiag_open_cuda_backend";

}  // namespace ortdiag::backend
