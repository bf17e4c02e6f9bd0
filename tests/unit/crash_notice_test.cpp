#include "runtime/crash_notice.hpp"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ortdiag::testing {
namespace {

int status_of_crash(bool while_optimizing) {
  const pid_t child = fork();
  if (child == 0) {
    close(STDERR_FILENO);
    std::signal(SIGSEGV, [](int /*signal*/) { _exit(SIGSEGV); });
    {
      const runtime::OptimizerCrashNotice notice;
      if (while_optimizing) std::raise(SIGSEGV);
    }
    std::raise(SIGSEGV);
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WEXITSTATUS(status);
}

TEST_CASE("a crash counts as bad input only while ONNX Runtime optimizes") {
  CHECK(status_of_crash(true) == 2);
  CHECK(status_of_crash(false) == SIGSEGV);
}

}  // namespace
}  // namespace ortdiag::testing
