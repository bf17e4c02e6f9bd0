#pragma once
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"
#include "ortdiag/runner/protocol.hpp"
#include "ortdiag/system/child_process.hpp"
#include "ortdiag/system/installation.hpp"

namespace ortdiag::engines {

// ONNX Runtime gave an error. The text is its own.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The process is gone. The text follows the words "ONNX Runtime", as "crashed (Aborted)" does.
struct RunnerLost : std::runtime_error {
  RunnerLost(const std::string& how, std::string next_step)
      : std::runtime_error(how), remedy(std::move(next_step)) {}
  std::string remedy;
};

// The child process that holds the user's ONNX Runtime. There is a method for each runner::Command,
// and each throws Refusal or RunnerLost.
class RunnerProcess {
 public:
  RunnerProcess(const system::Installation& installation, double timeout_seconds);

  std::string load();
  void configure(const runner::ProviderOptions& options);
  void open(const runner::SessionRequest& request);
  void feed(const std::vector<inputs::Feed>& feeds, bool on_device);
  runner::Runs run(int count, double seconds = 0);
  std::string start_trace();
  runner::TraceResult finish_trace();
  std::vector<Tensor> outputs();
  runner::Machine read_machine();

 private:
  runner::Message call(runner::Command command, runner::Message argument = {},
                       double extra_seconds = 0);
  RunnerLost explain_silence(bool is_overdue);

  std::filesystem::path library_;
  double timeout_seconds_;
  TemporaryFolder folder_;
  system::ChildProcess child_;
};

}  // namespace ortdiag::engines
