#include "crash_notice.hpp"

#include <unistd.h>

#include <string_view>
#include <tuple>

namespace ortdiag::runtime {
namespace {

void explain_crash(int /*signal*/) {
  constexpr std::string_view kMessage =
      "ortdiag: ONNX Runtime crashed while it optimized the model, as it may in your own session; "
      "try --level none, or `ortdiag rewrite --no-verify`\n";
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(2);
}

}  // namespace

OptimizerCrashNotice::OptimizerCrashNotice() {
  struct sigaction action{};
  action.sa_handler = explain_crash;
  sigaction(SIGSEGV, &action, &previous_);
}

OptimizerCrashNotice::~OptimizerCrashNotice() { sigaction(SIGSEGV, &previous_, nullptr); }

}  // namespace ortdiag::runtime
