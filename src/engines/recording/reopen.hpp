#pragma once
#include "../onnxruntime/runner_process.hpp"
#include "ortdiag/engines/recording.hpp"

namespace ortdiag::engines {

// Makes a recorded session again, on the program's own ONNX Runtime in a child process, and calls
// `work` with it. ONNX Runtime saves the optimized graph at `saved_model`, unless that is empty.
// Gives false if the session or the work fails.
bool with_session_reopened(const observation::SessionSetup& setup, const graph::Model& model,
                           const SessionConfig& config, const std::filesystem::path& saved_model,
                           const std::function<void(RunnerProcess&)>& work);

}  // namespace ortdiag::engines
