#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ortdiag::backend {

// Nanoseconds on the clock of ONNX Runtime's profiler, which CUPTI is given too.
using Nanoseconds = int64_t;
Nanoseconds now();

enum class ActivityKind : uint8_t {
  Kernel,
  Memset,
  DeviceCopy,
  Upload,
  Download,
  Wait,  // The host blocked on the GPU. The others ran on the GPU.
};

struct Activity {
  ActivityKind kind = ActivityKind::Kernel;
  std::string name;
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  std::optional<uint64_t> region;  // The innermost region that was open when the work was issued.
};

enum class TraceSource : uint8_t { None, Cupti, CudaEvents };

struct Trace {
  TraceSource source = TraceSource::None;
  std::string why_not_cupti;
  std::vector<Activity> activities;
  uint64_t dropped_records = 0;
};

}  // namespace ortdiag::backend
