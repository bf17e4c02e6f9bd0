#pragma once
#include <string>

#include "allocator.hpp"
#include "check.hpp"
#include "ortdiag/backend/cuda_module.hpp"

namespace ortdiag::cuda {

// The GPU that CUDA lists first, with one stream and the library handles bound to it.
class Device {
 public:
  explicit Device(const backend::CudaOptions& options);

  const backend::CudaOptions& options() const { return options_; }
  const std::string& name() const { return name_; }
  int multiprocessors() const { return multiprocessors_; }
  size_t memory_bytes() const { return memory_bytes_; }
  cudaStream_t stream() const { return stream_.get(); }
  cudnnHandle_t cudnn() const { return cudnn_.get(); }
  cublasHandle_t cublas() const { return cublas_.get(); }
  CachingAllocator& allocator() { return allocator_; }
  const CachingAllocator& allocator() const { return allocator_; }

  Buffer buffer(size_t bytes) { return {allocator_.allocate(bytes), {&allocator_}}; }
  void copy(void* to, const void* from, size_t bytes, backend::Transfer transfer);
  void* pinned(size_t bytes);
  void zero(void* block, size_t bytes) const;
  void synchronize() const;

 private:
  backend::CudaOptions options_;
  std::string name_;
  int multiprocessors_ = 0;
  size_t memory_bytes_ = 0;
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  CachingAllocator allocator_;
  Owned<cudnnHandle_t, cudnnDestroy> cudnn_;
  Owned<cublasHandle_t, cublasDestroy> cublas_;
  Owned<void*, cudaFreeHost> pinned_;
  size_t pinned_bytes_ = 0;
};

// A point in the stream, for timing.
class Event {
 public:
  explicit Event(cudaStream_t stream);
  // Both events must have completed.
  backend::Nanoseconds since(const Event& earlier) const;

 private:
  Owned<cudaEvent_t, cudaEventDestroy> event_;
};

}  // namespace ortdiag::cuda
