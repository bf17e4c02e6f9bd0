#include "reopen.hpp"

#include "../onnxruntime/staged_model.hpp"
#include "ortdiag/core/error.hpp"

namespace ortdiag::engines {

bool with_session_reopened(const observation::SessionSetup& setup, const graph::Model& model,
                           const SessionConfig& config, const std::filesystem::path& saved_model,
                           const std::function<void(RunnerProcess&)>& work) try {
  constexpr double kTimeoutSeconds = 60;
  RunnerProcess process(system::find_onnxruntime(setup.python), kTimeoutSeconds);
  const StagedModel staged(model, process.load(), config);
  if (setup.is_on_cuda()) {
    runner::ProviderOptions options = setup.asked_cuda_options;
    // These hold addresses in the program's memory.
    std::erase_if(options, [](const auto& option) {
      return option.first.ends_with("user_compute_stream") ||
             option.first.starts_with("gpu_external");
    });
    process.configure(options);
  }
  runner::SessionRequest request = staged.request();
  request.saved_model = saved_model;
  process.open(request);
  work(process);
  return true;
} catch (const InputError&) {
  return false;
} catch (const EnvironmentError&) {
  return false;
} catch (const Refusal&) {
  return false;
} catch (const RunnerLost&) {
  return false;
}

}  // namespace ortdiag::engines
