#pragma once
#include <filesystem>

#include "ortdiag/runner/protocol.hpp"

namespace ortdiag::runner {

// The GPU, reached through the CUDA runtime that the provider has loaded. So this program links no
// CUDA library, and serves CUDA 12 and 13 alike.
class Device {
 public:
  Device(const std::filesystem::path& provider_library, int id);

  int id() const { return id_; }
  int cuda_major() const { return cuda_version() / 1000; }
  // Whether the provider was built with CUDA profiling, and so takes CUPTI for itself.
  bool provider_uses_cupti() const;

  Machine read_machine() const;
  void download(void* to, const TensorView& from) const;
  void synchronize() const;

 private:
  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const;
  int cuda_version() const;

  void* provider_;
  int id_;
  size_t free_at_start_ = 0;
  size_t total_bytes_ = 0;
};

}  // namespace ortdiag::runner
