#include "own_runtime.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "ortdiag/core/text.hpp"
#include "ortdiag/system/gpu.hpp"

namespace ortdiag::engines {
namespace {

constexpr const char* kCudaGraphOption = "enable_cuda_graph";
constexpr const char* kMemoryLimitOption = "gpu_mem_limit";

// It is a convolution so that cuDNN has to load too.
constexpr const char* kTrialModel = R"(<ir_version: 7, opset_import: ["" : 13]>
  trial (float[1, 1, 1, 1] x) => (float[1, 1, 1, 1] y) { y = Conv(x, x) })";

bool is_out_of_memory(const Refusal& refusal) {
  static const std::regex kWords(
      "Failed to allocate|bad_alloc|out of memory|ALLOC_FAILED|Available memory of");
  return std::regex_search(refusal.what(), kWords);
}

// One at a time, since ONNX Runtime's message may quote a default in place of the value given.
void try_each_option(RunnerProcess& process, const runner::ProviderOptions& options) {
  for (const auto& [key, value] : options) {
    try {
      process.configure({{key, value}});
    } catch (const Refusal& refusal) {
      if (is_fault_of_machine(refusal)) throw;
      const bool is_about_value =
          std::string_view(refusal.what()).find("Failed to parse") != std::string_view::npos;
      throw InputError(fmt::format(
          "the CUDA provider refuses --provider-option {}={}: {}", key, value,
          is_about_value
              ? "it cannot read that value; write numbers in plain digits, and a switch as 0 or 1"
              : fmt::format("{}; mend it", refusal.what())));
    }
  }
}

std::string load_chosen(RunnerProcess& process, const RuntimeChoice& choice) try {
  return process.load();
} catch (const Refusal& refusal) {
  if (choice.library.empty()) throw;
  throw InputError(fmt::format("--ort-lib takes a libonnxruntime.so, and cannot use {}: {}",
                               choice.library.string(), refusal.what()));
}

void run_trial(OwnRuntime& own, const RuntimeChoice& choice) {
  const TemporaryFolder folder;
  const std::filesystem::path model = folder.path() / "trial.onnx";
  write_atomically(model, graph::Model::parse(kTrialModel).serialize());

  // The user's limit is for the model. Loading CUDA's libraries from a cold disk can take longer.
  const double seconds = std::max(own.timeout_seconds, RuntimeChoice().timeout_seconds);
  RunnerProcess process(own.installation, seconds);
  own.version = load_chosen(process, choice);
  // Without the user's options first, so that a failure can be laid at the right door.
  process.configure({});
  try_each_option(process, choice.provider_options);
  runner::ProviderOptions options = without_cuda_graph(choice.provider_options);
  options.erase(kMemoryLimitOption);
  process.configure(options);
  process.open({.model = model});
  process.feed({{"x", Tensor::zeros(DType::Float, Shape{1, 1, 1, 1})}}, false);
  process.run(1);
  own.machine = process.read_machine();
}

}  // namespace

std::unique_ptr<RunnerProcess> OwnRuntime::start(const runner::ProviderOptions& options,
                                                 const runner::SessionRequest& session,
                                                 const std::vector<inputs::Feed>& feeds,
                                                 bool on_device) const {
  auto process = std::make_unique<RunnerProcess>(installation, timeout_seconds);
  try {
    process->load();
    process->configure(options);
    process->open(session);
  } catch (const Refusal& refusal) {
    if (is_fault_of_machine(refusal)) throw;
    throw InputError(fmt::format(
        "ONNX Runtime {} cannot load the model: {}; {}`ortdiag diagnose` may say what to change",
        version, graph::user_name(refusal.what()),
        uses_cuda_graph(options) ? "leave out enable_cuda_graph, or " : ""));
  }
  process->feed(feeds, on_device);
  return process;
}

OwnRuntime try_own_runtime(const RuntimeChoice& choice) {
  OwnRuntime own{.installation = choice.library.empty() ? system::find_onnxruntime(choice.python)
                                                        : system::installation_at(choice.library),
                 .timeout_seconds = choice.timeout_seconds};
  // Without one, the provider of some releases crashes while it loads.
  if (!system::driver_cuda_version()) throw EnvironmentError("there is no NVIDIA driver");
  try {
    run_trial(own, choice);
  } catch (const Refusal& refusal) {
    throw EnvironmentError(refusal.what());
  } catch (const RunnerLost& lost) {
    throw EnvironmentError(fmt::format("ONNX Runtime {} while starting", lost.what()));
  }
  return own;
}

bool uses_cuda_graph(const runner::ProviderOptions& options) {
  const auto option = options.find(kCudaGraphOption);
  return option != options.end() && (option->second == "1" || lowercase(option->second) == "true");
}

runner::ProviderOptions without_cuda_graph(runner::ProviderOptions options) {
  options.erase(kCudaGraphOption);
  return options;
}

bool is_fault_of_machine(const Refusal& refusal) {
  static const std::regex kWords("(CUDA|CUDNN|CUDNN_FE|CUBLAS|CURAND|CUFFT) (failure|error)");
  return is_out_of_memory(refusal) || std::regex_search(refusal.what(), kWords);
}

EnvironmentError explain_fault_of_machine(const Refusal& refusal) {
  const std::string cause = graph::user_name(refusal.what());
  if (is_out_of_memory(refusal)) {
    const bool meets_limit = cause.find("Available memory of") != std::string::npos;
    return EnvironmentError{
        fmt::format("out of memory: {}; use a smaller shape, or {}", cause,
                    meets_limit ? "raise gpu_mem_limit" : "free the GPU's memory")};
  }
  return EnvironmentError{
      fmt::format("ONNX Runtime failed on the GPU: {}; try another release of it", cause)};
}

}  // namespace ortdiag::engines
