#include "runtime/crash_notice.hpp"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <initializer_list>

namespace ortdiag::testing {
namespace {

int status_of_crash(int signal, bool in_onnxruntime) {
  const pid_t child = fork();
  if (child == 0) {
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    {
      const runtime::CrashNotice notice(runtime::CrashNotice::Activity::Running);
      if (in_onnxruntime) std::raise(signal);
    }
    std::raise(signal);
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

TEST_CASE("a crash counts as bad input only while ONNX Runtime works") {
  for (const int signal : {SIGSEGV, SIGABRT, SIGFPE}) {
    CHECK(status_of_crash(signal, true) == 2);
    CHECK(status_of_crash(signal, false) == -signal);
  }
}

}  // namespace
}  // namespace ortdiag::testing
