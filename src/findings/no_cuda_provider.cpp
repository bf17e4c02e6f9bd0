#include <fmt/format.h>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

void check_no_cuda_provider(const Evidence& evidence, Findings& findings) {
  if (const auto& failure = evidence.seen.model->provider_failure) {
    return add(findings, kNoCudaProvider, Severity::Error, {},
               fmt::format("The CUDA provider does not load: {}. A program that asks for it gets "
                           "an error, or runs on the CPU after a warning.",
                           failure->reason),
               failure->remedy);
  }
  if (!evidence.seen.is_cpu_session()) return;
  std::string message = fmt::format(
      "The CPU provider ran every one of {}. Unless that was meant, the CUDA provider was not "
      "asked for or failed to load, and ONNX Runtime went on without it.",
      counted(std::ssize(evidence.placement.nodes), "node"));
  if (const auto& prediction = evidence.seen.model->differences) {
    message += fmt::format(" The CUDA provider would take {} of the model's {}.",
                           prediction->predicted_on_cuda, prediction->predicted_nodes);
  }
  add(findings, kNoCudaProvider, Severity::Warning, {}, message,
      std::string(kNoCudaProvider.about.remedy));
}

// At the shapes of the estimate, unless those came too seldom to tell a typical run from an
// outlier.
double run_on_cpu(const observation::SessionSetup& setup, size_t group) {
  constexpr int64_t kFewestRuns = 3;
  const observation::Durations runs = setup.groups[group].typical();
  return runs.count >= kFewestRuns ? runs.median() : setup.steady().median();
}

// Of the steady runs. Empty if the estimate is no faster, or there is none.
std::optional<double> saving_on_cuda(const observation::SessionSetup& setup,
                                     const ModelFacts& facts) {
  const std::optional<size_t> group = setup.main_group();
  if (!group || !facts.estimate_on_cuda) return std::nullopt;
  const double on_cpu = run_on_cpu(setup, *group);
  if (on_cpu <= *facts.estimate_on_cuda) return std::nullopt;
  return setup.steady().total * (1 - *facts.estimate_on_cuda / on_cpu);
}

std::string estimate_in_words(const observation::SessionSetup& setup, const ModelFacts& facts) {
  const std::optional<size_t> group = setup.main_group();
  if (!group || !facts.estimate_on_cuda || setup.steady().count == 0) return "";
  return fmt::format(
      " At its main shapes a run takes {} on the CPU (measured), and would take {} on {} "
      "(estimated).",
      format_time(run_on_cpu(setup, *group)), format_time(*facts.estimate_on_cuda), facts.card);
}

void report_cpu_session(const ProgramEvidence& evidence, size_t index, ProgramFindings& findings) {
  const observation::SessionSetup& setup = evidence.recording.setups[index];
  const ModelFacts& facts = evidence.models[index];
  const std::optional<double> saving = saving_on_cuda(setup, facts);
  const auto add_with_saving = [&](Severity severity, const std::string& what,
                                   Remedy remedy) -> ProgramFinding& {
    ProgramFinding& finding = add(findings, kNoCudaProvider, severity, index,
                                  what + estimate_in_words(setup, facts), std::move(remedy));
    finding.cost_us = saving;
    finding.is_cost_measured = false;
    return finding;
  };

  if (const auto& failure = facts.missing_cuda) {
    const std::string what = fmt::format("The program asked for CUDA, and {} ran on the CPU: {}.",
                                         setup.name, failure->reason);
    add_with_saving(Severity::Error, what, failure->remedy).change =
        fmt::format("get the CUDA provider that was asked for: {}", failure->remedy);
    return;
  }
  const bool has_provider =
      std::ranges::count(setup.available_providers, observation::kCudaProvider) > 0;
  const std::string what = fmt::format(
      "{} ran on the CPU, since {}.", setup.name,
      has_provider ? "its session does not ask for CUDA" : "this onnxruntime has no CUDA provider");
  // A small model is often left on the CPU on purpose.
  const bool may_gain = saving || !facts.estimate_on_cuda;
  const bool is_worth_changing = may_gain && (has_provider || evidence.has_gpu);
  ProgramFinding& finding = add_with_saving(is_worth_changing ? Severity::Warning : Severity::Info,
                                            what, std::string(kNoCudaProvider.about.remedy));
  if (!is_worth_changing) return;
  finding.change =
      fmt::format("{}run {} on the CUDA provider",
                  has_provider ? "" : "install onnxruntime-gpu alone, and ", setup.name);
}

void check_cpu_sessions(const ProgramEvidence& evidence, ProgramFindings& findings) {
  for (size_t index = 0; index < evidence.models.size(); ++index) {
    const observation::SessionSetup& setup = evidence.recording.setups[index];
    if (setup.is_on_cpu() && !setup.groups.empty()) report_cpu_session(evidence, index, findings);
  }
}

}  // namespace

const Rule kNoCudaProvider{
    .about =
        {.code = "no-cuda-provider",
         .title = "The session did not use the CUDA provider",
         .finds = "A recorded session or an imported profile that ran on the CPU, or a CUDA "
                  "provider that does not load for `--engine onnxruntime`.",
         .matters = "If the provider cannot be loaded, ONNX Runtime logs a warning and runs the "
                    "whole model on the CPU. The usual causes are the onnxruntime package "
                    "installed over onnxruntime-gpu, and CUDA or cuDNN libraries that are missing "
                    "or of another major version.",
         .remedy =
             "Ask for the provider, and check that you got it. It needs onnxruntime-gpu, with no "
             "onnxruntime package beside it.\n"
             "    session = ort.InferenceSession(path, providers=[\"CUDAExecutionProvider\"])\n"
             "    assert \"CUDAExecutionProvider\" in session.get_providers()",
         .cues = {"failed to create cudaexecutionprovider", "onnxruntime_providers_cuda",
                  "is not in available provider names", "cuda driver version is insufficient",
                  "loadlibrary failed with error 126", "no cuda-capable device"}},
    .needs = Needs::Nothing,
    .check = check_no_cuda_provider,
    .check_program = check_cpu_sessions};

}  // namespace ortdiag::findings
