#include <fmt/format.h>

#include <algorithm>

#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/engines/recording.hpp"
#include "ortdiag/runtime/libraries.hpp"
#include "ortdiag/system/doctor.hpp"

namespace ortdiag::engines {
namespace {

bool hides_every_gpu(const observation::Options& environment) {
  const auto visible = environment.find("CUDA_VISIBLE_DEVICES");
  return visible != environment.end() &&
         (visible->second.empty() || visible->second.starts_with('-'));
}

// ONNX Runtime only logs why a provider does not load, so the program's Python is asked again.
std::optional<system::CheckResult> first_fault_of(const std::string& python) try {
  for (const system::CheckResult& result : system::check_python(python)) {
    if (!result.remedy.empty()) return result;
  }
  return std::nullopt;
} catch (const InputError&) {
  return std::nullopt;  // That Python is gone, as a temporary environment is.
}

}  // namespace

observation::ProviderFailure explain_missing_cuda(const observation::SessionSetup& setup) {
  using observation::kCudaProvider;
  if (std::ranges::count(setup.providers, kCudaProvider) > 0) {
    return {"the CPU provider comes before it in the list, and so takes every node",
            "put CUDAExecutionProvider first in `providers`"};
  }
  const bool is_built_with_cuda = std::ranges::count(setup.available_providers, kCudaProvider) > 0;
  if (is_built_with_cuda && hides_every_gpu(setup.environment))
    return {"CUDA_VISIBLE_DEVICES hides every GPU", "unset CUDA_VISIBLE_DEVICES"};

  const std::optional<system::CheckResult> fault = first_fault_of(setup.python);
  if (fault) return {fmt::format("{} {}", fault->subject, fault->state), fault->remedy};
  if (!is_built_with_cuda) {
    return {fmt::format("the onnxruntime {} that the program imports has no CUDA provider",
                        setup.ort_version),
            "`pip uninstall -y onnxruntime onnxruntime-gpu && pip install onnxruntime-gpu`"};
  }
  if (!setup.fallback_error.empty()) {
    return {runtime::plain_message(setup.fallback_error),
            "mend that, or leave out the provider option that it names"};
  }
  return {"it loads in a fresh Python, but did not in the program",
          "read ONNX Runtime's warning in the program's output; a provider option, the program's "
          "environment or a library that it imports first may be at fault"};
}

}  // namespace ortdiag::engines
