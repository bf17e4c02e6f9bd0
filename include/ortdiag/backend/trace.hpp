#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace ortdiag::backend {

// Nanoseconds on the clock of ONNX Runtime's profiler, to which CUPTI's times are converted.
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

// A call of CUDA's API, on the host.
struct ApiCall {
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  uint32_t thread = 0;
};

struct Activity {
  ActivityKind kind = ActivityKind::Kernel;
  std::string name;
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  std::optional<uint64_t> region;  // The innermost region that was open when the work was issued.
  std::optional<ApiCall> call;     // The one that issued it.
  size_t bytes = 0;                // Of a copy.
  bool blocks_host = false;        // Until all the work before it is done.

  bool is_transfer() const {
    return kind == ActivityKind::Upload || kind == ActivityKind::Download;
  }
};

// What did a node's work on the GPU.
struct Routines {
  // Of cuDNN and cuBLAS. The names are literals in a module that stays loaded.
  std::set<std::string_view> library_calls;
  bool has_own_kernel = false;
};

// One reading of CUPTI's clock, and ours at the same moment.
struct ClockPair {
  uint64_t cupti = 0;
  Nanoseconds ours = 0;
};

// What CUPTI delivered, with all that it takes to decode it in another process.
struct CuptiRecords {
  std::vector<std::vector<uint8_t>> buffers;
  std::map<uintptr_t, std::string> kernel_names;  // A record holds only the address of its name.
  ClockPair start;
  ClockPair end;
};

enum class TraceSource : uint8_t { None, Cupti, CudaEvents };

struct Trace {
  TraceSource source = TraceSource::None;
  std::string why_not_cupti;
  std::vector<Activity> activities;
  uint64_t dropped_records = 0;
  std::optional<CuptiRecords> records;  // Only if CudaOptions::keeps_records.
};

}  // namespace ortdiag::backend
