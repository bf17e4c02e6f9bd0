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
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals.at(i), &action, &previous_.at(i));
}

OptimizerCrashNotice::~OptimizerCrashNotice() {
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous_[i], nullptr);
}

}  // namespace ortdiag::runtime
