#include "tracing.hpp"

#include <fmt/format.h>

#include "ortdiag/core/files.hpp"
#include "ortdiag/core/libraries.hpp"

namespace ortdiag::runner {
namespace {

// CUPTI talks to the driver and not to the CUDA runtime, so the other major release may serve too.
bool load_cupti(int cuda_major) {
  const auto loads = [](int major) {
    const std::string file = fmt::format("libcupti.so.{}", major);
    return dlopen(file.c_str(), RTLD_LAZY | RTLD_GLOBAL) != nullptr;
  };
  return loads(cuda_major) || loads(cuda_major == 12 ? 13 : 12);
}

std::filesystem::path trace_library() {
  return std::filesystem::canonical("/proc/self/exe").replace_filename(trace::kLibraryFile);
}

}  // namespace

void start_tracing(const Device& device) {
  if (device.provider_uses_cupti()) {
    throw EnvironmentError(
        "this build of ONNX Runtime takes CUPTI for its own profiler; `ortdiag import` reads what "
        "that writes");
  }
  if (!std::filesystem::exists(trace_library()))
    throw EnvironmentError("this ortdiag was built without CUDA; build it with CUDA 12 or 13");
  const int major = device.cuda_major();
  if (!load_cupti(major)) {
    throw EnvironmentError(fmt::format(
        "CUPTI is not installed; `pip install {}`",
        major == 12 ? "nvidia-cuda-cupti-cu12" : fmt::format("'nvidia-cuda-cupti=={}.*'", major)));
  }
  auto* start =
      load_function<decltype(ortdiag_start_trace)>(trace_library(), "ortdiag_start_trace");
  if (const char* refusal = start())
    throw EnvironmentError(fmt::format("CUPTI does not start: {}", refusal));
}

trace::Records finish_tracing(const std::filesystem::path& file) {
  auto* finish =
      load_function<decltype(ortdiag_finish_trace)>(trace_library(), "ortdiag_finish_trace");
  if (const char* failure = finish(file.c_str())) throw EnvironmentError(failure);
  return nlohmann::json::from_msgpack(MappedFile(file).bytes());
}

}  // namespace ortdiag::runner
