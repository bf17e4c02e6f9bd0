#include "model_runner.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <ctime>

#include "last_words.hpp"
#include "ortdiag/core/files.hpp"
#include "ortdiag/core/libraries.hpp"
#include "tracing.hpp"

namespace ortdiag::runner {
namespace {

using Clock = std::chrono::steady_clock;

// Older than the headers, so that every wheel with a C library has it. No later call may be used.
constexpr uint32_t kApiVersion = 19;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

bool can_stay_on_gpu(const Ort::TypeInfo& type) {
  return type.GetONNXType() == ONNX_TYPE_TENSOR &&
         type.GetTensorTypeAndShapeInfo().GetElementType() != ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING;
}

}  // namespace

std::string ModelRunner::load(const std::filesystem::path& library) {
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  const OrtApiBase* base = load_function<decltype(OrtGetApiBase)>(library, "OrtGetApiBase")();
  std::string version = base->GetVersionString();
  const OrtApi* api = base->GetApi(kApiVersion);
  if (!api) throw EnvironmentError("it is release " + version + ", and 1.19 or later is needed");
  Ort::InitApi(api);
  environment_ = Ort::Env(ORT_LOGGING_LEVEL_ERROR, "ortdiag");
  environment_.DisableTelemetryEvents();
  provider_library_ = library.parent_path() / "libonnxruntime_providers_cuda.so";
  return version;
}

// Unlike Python's binding, this throws if the provider does not load, so no CPU run is ever timed.
void ModelRunner::configure(const ProviderOptions& provider_options) {
  Ort::CUDAProviderOptions cuda;
  if (!provider_options.empty()) cuda.Update({provider_options.begin(), provider_options.end()});
  options_ = Ort::SessionOptions();
  options_.AppendExecutionProvider_CUDA_V2(*cuda);
  if (provider_options.contains("device_id"))
    device_id_ = std::stoi(provider_options.at("device_id"));
}

void ModelRunner::open(const SessionRequest& request) {
  const bool is_on_cuda = options_ != nullptr;
  if (is_on_cuda) {
    device_ = std::make_unique<Device>(provider_library_, device_id_);
  } else {
    options_ = Ort::SessionOptions();
  }
  options_.SetGraphOptimizationLevel(runtime::to_ort_level(request.level));
  options_.SetIntraOpNumThreads(request.threads);
  profile_prefix_ = request.profile_prefix;
  if (!request.profile_prefix.empty()) options_.EnableProfiling(request.profile_prefix.c_str());
  if (!request.saved_model.empty()) options_.SetOptimizedModelFilePath(request.saved_model.c_str());

  if (request.data_folder.empty()) {
    session_ = Ort::Session(environment_, request.model.c_str(), options_);
  } else {
    // This setting holds only for a model that comes as bytes.
    options_.AddConfigEntry("session.model_external_initializers_file_folder_path",
                            request.data_folder.c_str());
    const MappedFile model(request.model);
    session_ = Ort::Session(environment_, model.bytes().data(), model.bytes().size(), options_);
  }
  output_names_ = session_.GetOutputNames();
  if (!request.profile_prefix.empty()) write_profile_when_dying(session_);
}

void ModelRunner::feed(std::vector<inputs::Feed> feeds, bool on_device) {
  feeds_ = std::move(feeds);
  inputs_ = std::make_unique<runtime::OrtFeeds>(feeds_);
  if (on_device) bind_on_device();
}

// Binding copies each input once, to the device that reads it. The first run allocates the outputs,
// and later ones write to the same memory. So all addresses are fixed, as a CUDA graph needs.
void ModelRunner::bind_on_device() {
  binding_ = Ort::IoBinding(session_);
  for (size_t i = 0; i < feeds_.size(); ++i)
    binding_.BindInput(inputs_->names[i], inputs_->values[i]);
  binding_.SynchronizeInputs();

  const Ort::MemoryInfo gpu("Cuda", OrtDeviceAllocator, device_->id(), OrtMemTypeDefault);
  for (size_t i = 0; i < output_names_.size(); ++i) {
    const bool stays = can_stay_on_gpu(session_.GetOutputTypeInfo(i));
    binding_.BindOutput(output_names_[i].c_str(), stays ? gpu : runtime::host_memory());
  }
}

// A run waits for its stream before it returns.
double ModelRunner::time_one_run() {
  const std::vector<const char*> names = runtime::c_strings(output_names_);
  const Ort::RunOptions options;
  outputs_.clear();
  const Clock::time_point start = Clock::now();
  if (binding_) {
    session_.Run(options, binding_);
  } else {
    outputs_ = session_.Run(options, inputs_->names.data(), inputs_->values.data(),
                            inputs_->values.size(), names.data(), names.size());
  }
  return seconds_since(start) * 1e6;
}

Runs ModelRunner::run(const RunRequest& request) {
  const Clock::time_point start = Clock::now();
  const std::clock_t cpu_start = std::clock();
  Runs runs{{time_one_run()}};
  while (std::ssize(runs.latencies) < request.count &&
         seconds_since(start) + runs.latencies.back() / 1e6 <= request.seconds)
    runs.latencies.push_back(time_one_run());
  const double cpu_seconds = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
  runs.busy_cores = cpu_seconds / seconds_since(start);
  return runs;
}

std::string ModelRunner::start_trace() {
  try {
    start_tracing(*device_);
    is_tracing_ = true;
  } catch (const EnvironmentError& why_not) {
    return why_not.what();
  }
  return "";
}

TraceResult ModelRunner::finish_trace() {
  TraceResult traced{.origin = static_cast<int64_t>(session_.GetProfilingStartTimeNs()),
                     .thread = static_cast<uint32_t>(syscall(SYS_gettid))};
  if (is_tracing_) {
    device_->synchronize();
    traced.gpu = finish_tracing(profile_prefix_ + ".cupti");
  }
  traced.profile = session_.EndProfilingAllocated(Ort::AllocatorWithDefaultOptions()).get();
  return traced;
}

std::vector<Tensor> ModelRunner::outputs() const {
  const auto download = [&](void* to, const TensorView& from) { device_->download(to, from); };
  if (binding_) return runtime::to_tensors(binding_.GetOutputValues(), download);
  return runtime::to_tensors(outputs_, download);
}

}  // namespace ortdiag::runner
