#include <fmt/format.h>

#include <array>

#include "checks.hpp"

namespace ortdiag::findings {
namespace {

using observation::SessionSetup;

enum class Harms : uint8_t { AnySession, OnCpu, OnCuda, ConvolutionsOnCuda };

struct HarmfulOption {
  observation::Options SessionSetup::* place;
  const char* key;
  const char* value;  // Null for any.
  Harms harms;
  Severity severity;
  const char* effect;
  bool changes_results = false;
};

constexpr auto kOfSession = &SessionSetup::session_options;
constexpr auto kOfProvider = &SessionSetup::asked_cuda_options;
constexpr const char* kLogsEveryRun = "ONNX Runtime writes lines to its log on every run";

constexpr std::array kHarmfulOptions{
    HarmfulOption{kOfSession, "graph_optimization_level", "ORT_DISABLE_ALL", Harms::AnySession,
                  Severity::Warning, "no constant is folded, and no nodes are fused"},
    HarmfulOption{kOfSession, "graph_optimization_level", "ORT_ENABLE_BASIC", Harms::AnySession,
                  Severity::Info, "activations, norms and attention are not fused"},
    HarmfulOption{kOfSession, "enable_profiling", "True", Harms::AnySession, Severity::Warning,
                  "the profiler slows every node, and keeps its events in memory"},
    HarmfulOption{kOfSession, "log_severity_level", "0", Harms::AnySession, Severity::Info,
                  kLogsEveryRun},
    HarmfulOption{
        kOfSession, "execution_mode", "ORT_PARALLEL", Harms::OnCpu, Severity::Info,
        "nodes are handed between threads, which pays only in a model with many branches"},
    HarmfulOption{kOfSession, "enable_cpu_mem_arena", "False", Harms::OnCpu, Severity::Info,
                  "each run allocates its tensors anew"},
    HarmfulOption{
        kOfProvider, "cudnn_conv_algo_search", "DEFAULT", Harms::ConvolutionsOnCuda,
        Severity::Warning,
        "this is not the default, and cuDNN takes its slow fallback for every convolution"},
    HarmfulOption{kOfProvider, "cudnn_conv_use_max_workspace", "0", Harms::ConvolutionsOnCuda,
                  Severity::Info, "cuDNN may lack the memory for its fastest convolutions"},
    HarmfulOption{kOfProvider, "use_tf32", "0", Harms::OnCuda, Severity::Info,
                  "float32 products and convolutions stay off the tensor cores", true},
    HarmfulOption{&SessionSetup::run_options, "memory.enable_memory_arena_shrinkage", nullptr,
                  Harms::AnySession, Severity::Warning,
                  "each run frees the memory that the next one must allocate again"},
    HarmfulOption{&SessionSetup::environment, "CUDA_LAUNCH_BLOCKING", "1", Harms::OnCuda,
                  Severity::Warning, "the host waits for every kernel to end"}};

bool is_harmed(Harms harms, const SessionSetup& setup, const ModelFacts& facts) {
  switch (harms) {
    case Harms::AnySession: return true;
    case Harms::OnCpu: return setup.is_on_cpu();
    case Harms::OnCuda: return setup.is_on_cuda();
    case Harms::ConvolutionsOnCuda: return setup.is_on_cuda() && facts.has_convolutions;
  }
  return false;
}

void check_harmful_options(const ProgramEvidence& evidence, ProgramFindings& findings) {
  for (size_t index = 0; index < evidence.models.size(); ++index) {
    const SessionSetup& setup = evidence.recording.setups[index];
    if (setup.groups.empty()) continue;
    for (const HarmfulOption& option : kHarmfulOptions) {
      const observation::Options& given = setup.*option.place;
      const auto entry = given.find(option.key);
      if (entry == given.end() || (option.value && entry->second != option.value)) continue;
      if (!is_harmed(option.harms, setup, evidence.models[index])) continue;

      const std::string setting = fmt::format("{}={}", option.key, entry->second);
      ProgramFinding& finding =
          add(findings, kHarmfulOption, option.severity, index,
              fmt::format("{} runs with {}: {}.", setup.name, setting, option.effect),
              std::string(kHarmfulOption.about.remedy));
      finding.change = fmt::format("run {} without {}", setup.name, setting);
      finding.changes_results = option.changes_results;
      finding.conditions = {"The gain was not measured."};
      if (option.changes_results) finding.conditions.emplace_back("Results change a little.");
    }
  }
}

}  // namespace

const Rule kHarmfulOption{
    .about =
        {.code = "harmful-option",
         .title = "An option that slows the runs",
         .finds =
             "In a recording: optimizers that are off or basic, the profiler or the verbose "
             "log left on, `cudnn_conv_algo_search=DEFAULT`, `cudnn_conv_use_max_workspace=0`, "
             "`use_tf32=0`, arena shrinkage and `CUDA_LAUNCH_BLOCKING=1`. On the CPU, also "
             "parallel execution and a memory arena that is off.",
         .matters = "Such options are copied from old advice, or left over from debugging, and "
                    "a library may set them unseen. The recording has no run without the "
                    "option, so it cannot tell the cost.",
         .remedy = "Leave the option out, and record again to see the gain."},
    .check_program = check_harmful_options};

}  // namespace ortdiag::findings
