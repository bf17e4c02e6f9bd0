#include "ort.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <regex>

#include "crash_notice.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/libraries.hpp"
#include "ortdiag/runtime/libraries.hpp"

namespace ortdiag::runtime {
namespace {

namespace fs = std::filesystem;

// Never destroyed: sessions and threads of the library may outlive static destructors.
Ort::Env* loaded_environment = nullptr;
std::string loaded_version;
bool has_shared_threads = true;

}  // namespace

void load_onnxruntime(const fs::path& library, int threads) {
  if (loaded_environment) return;
  // Unlike the call below, this also keeps its uploader from starting, and from leaving files in
  // the temporary folder.
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  const OrtApiBase* base = load_function<decltype(OrtGetApiBase)>(library, "OrtGetApiBase")();
  loaded_version = base->GetVersionString();
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (!api)
    throw EnvironmentError(fmt::format("{} is ONNX Runtime {}; 1.24 or later is needed",
                                       library.string(), loaded_version));
  Ort::InitApi(api);

  Ort::ThreadingOptions pool;
  pool.SetGlobalIntraOpNumThreads(threads).SetGlobalInterOpNumThreads(1);
  loaded_environment = new Ort::Env(pool, ORT_LOGGING_LEVEL_FATAL, "ortdiag");
  loaded_environment->DisableTelemetryEvents();
}

Ort::Env& environment() {
  if (!loaded_environment) load_onnxruntime(library_folder() / "libonnxruntime.so", 0);
  return *loaded_environment;
}

void continue_in_forked_child() {
  has_shared_threads = false;
  CrashNotice::switch_off();
}

void throw_run_error(const std::string& message) {
  if (message.find("Failed to allocate") != std::string::npos ||
      message.find("bad_alloc") != std::string::npos) {
    throw EnvironmentError("out of memory: " + message + "; use a smaller shape");
  }
  throw RunError(graph::user_name(message));
}

std::string onnxruntime_version() {
  environment();
  return loaded_version;
}

const Ort::MemoryInfo& device_memory() {
  static const Ort::MemoryInfo info("Cuda", OrtMemoryInfoDeviceType_GPU, kNvidiaVendorId, 0,
                                    OrtDeviceMemoryType_DEFAULT, 0, OrtDeviceAllocator);
  return info;
}

Ort::SessionOptions session_options(GraphOptimizationLevel level, const fs::path& folder) {
  environment();
  Ort::SessionOptions options;
  options.SetGraphOptimizationLevel(level).SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  if (has_shared_threads) {
    options.DisablePerSessionThreads();
  } else {
    options.AddConfigEntry("session.intra_op.allow_spinning", "0");
  }
  if (!folder.empty())
    options.AddConfigEntry("session.model_external_initializers_file_folder_path", folder.c_str());
  return options;
}

TensorView view_of(const OrtValue* tensor) {
  ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  const int64_t* dims = nullptr;
  size_t rank = 0;
  Ort::ThrowOnError(
      Ort::GetApi().GetTensorElementTypeAndShapeDataReference(tensor, &type, &dims, &rank));
  return {from_ort_type(type),
          {dims, rank},
          const_cast<void*>(Ort::ConstValue(tensor).GetTensorRawData())};
}

bool on_device(const OrtValue* tensor) {
  const OrtEpApi& api = Ort::GetEpApi();
  return api.MemoryDevice_GetDeviceType(api.Value_GetMemoryDevice(tensor)) ==
         OrtMemoryInfoDeviceType_GPU;
}

std::string plain_message(const std::string& message) {
  // A location is followed by a signature and a failed condition, by a signature, or by a
  // function's name.
  static const std::regex kNoise(
      R"(\S+\.(cc|h):\d+ (.*was false\. |[^(]*::[^(]*\(.*?\)( const)?( \[with .*?\])? |\w+ )|)"
      R"(Exception during initialization: |Non-zero status code returned while running )");
  // The regex engine recurses on each character.
  constexpr size_t kLongest = 3000;
  std::string text = std::regex_replace(message.substr(0, kLongest), kNoise, "");
  std::ranges::replace(text, '\n', ' ');
  return text.substr(0, text.find_last_not_of(" \n.") + 1);
}

}  // namespace ortdiag::runtime
