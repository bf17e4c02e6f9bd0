#pragma once
#include <cstddef>
#include <cstdint>

namespace emulator {

// What tests can set in the emulated GPU, and read from it.
struct Controls {
  bool reverse_threads = false;  // A missing barrier often shows in one order only.
  size_t memory_limit = SIZE_MAX;
  bool cupti_is_taken = false;
  size_t records_to_drop = 0;
  bool lose_kernel_records = false;  // Unlike dropped ones, CUPTI does not count these.
  int64_t gpu_clock_error = 0;  // Nanoseconds that are added to the times of the GPU's records.
  bool fail_launches = false;
  bool ignore_waits = false;
  bool lacks_fused_convolution = false;
  bool corrupt_products = false;
  // Those behind another, so that waiting after each hides the fault.
  bool lose_queued_kernels = false;

  size_t mallocs = 0;
  size_t peak_bytes = 0;
  size_t descriptors_made = 0;
  // In the last convolution, by the real cuDNN's notes on its plan.
  bool used_tensor_cores = false;
};

}  // namespace emulator

extern "C" emulator::Controls* ortdiag_emulator_controls();
