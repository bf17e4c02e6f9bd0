#include "runtime/crash_notice.hpp"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <initializer_list>

namespace ortdiag::testing {
namespace {

int status_of_crash(int signal, bool while_optimizing) {
  const pid_t child = fork();
  if (child == 0) {
    close(STDERR_FILENO);
    std::signal(signal, [](int caught) { _exit(caught); });
    {
      const runtime::OptimizerCrashNotice notice;
      if (while_optimizing) std::raise(signal);
    }
    std::raise(signal);
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WEXITSTATUS(status);
}

TEST_CASE("a crash counts as bad input only while ONNX Runtime optimizes") {
  for (const int signal : {SIGSEGV, SIGABRT}) {
    CHECK(status_of_crash(signal, true) == 2);
    CHECK(status_of_crash(signal, false) == signal);
  }
}

}  // namespace
}  // namespace ortdiag::testing
