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

}  // namespace

const Rule kNoCudaProvider{
    .about =
        {.code = "no-cuda-provider",
         .title = "The session did not use the CUDA provider",
         .finds = "An imported profile in which no node ran on CUDA, or a CUDA provider that does "
                  "not load for `--engine onnxruntime`.",
         .matters = "If the provider cannot be loaded, ONNX Runtime logs a warning and runs the "
                    "whole model "
                    "on the CPU. The usual causes are the onnxruntime package installed over "
                    "onnxruntime-gpu, "
                    "and CUDA or cuDNN libraries that are missing or of another major version.",
         .remedy =
             "Install only onnxruntime-gpu, ask for the provider, and check that you got it.\n"
             "    session = ort.InferenceSession(path, providers=[\"CUDAExecutionProvider\"])\n"
             "    assert \"CUDAExecutionProvider\" in session.get_providers()",
         .cues = {"failed to create cudaexecutionprovider", "onnxruntime_providers_cuda",
                  "is not in available provider names", "cuda driver version is insufficient",
                  "loadlibrary failed with error 126", "no cuda-capable device"}},
    .needs = Needs::Nothing,
    .check = check_no_cuda_provider};

}  // namespace ortdiag::findings
