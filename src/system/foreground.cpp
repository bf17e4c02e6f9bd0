#include "ortdiag/system/foreground.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "ortdiag/core/channel.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/system/child_process.hpp"
#include "spawn.hpp"

namespace ortdiag::system {
namespace {

// While it lives, these signals wait for sigwaitinfo and do not end the process.
class HeldSignals {
 public:
  HeldSignals() {
    sigemptyset(&held);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD})
      sigaddset(&held, signal);
    sigprocmask(SIG_BLOCK, &held, &former);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    // One that is still pending was meant for the program, and must not stop the report.
    const timespec no_wait{};
    while (sigtimedwait(&held, nullptr, &no_wait) > 0) {
    }
    sigprocmask(SIG_SETMASK, &former, nullptr);
  }

  sigset_t held{};
  sigset_t former{};
};

pid_t start_program(const std::vector<std::string>& words,
                    const std::map<std::string, std::string>& variables, const sigset_t& mask) {
  // ortdiag ignores this one, and the program would inherit that.
  sigset_t to_reset;
  sigemptyset(&to_reset);
  sigaddset(&to_reset, SIGXFSZ);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setsigdefault(&attributes, &to_reset);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t id = 0;
  const int error = spawn(id, words, variables, nullptr, &attributes);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) {
    throw InputError(
        fmt::format("cannot run {}: {}; give a command as in `ortdiag record -- python app.py`",
                    words.front(), std::strerror(error)));
  }
  return id;
}

}  // namespace

int run_in_foreground(const std::vector<std::string>& words,
                      const std::map<std::string, std::string>& variables) {
  // If it were ignored, the program's status would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  const HeldSignals signals;
  // A signal does not say whether the whole process group got it, as with Ctrl-C. So another member
  // of the group reports those that reach it.
  const ChildProcess witness([&](int socket) {
    for (;;) {
      if (sigwaitinfo(&signals.held, nullptr) > 0) send_message(socket, {});
    }
  });
  const pid_t program = start_program(words, variables, signals.former);

  int status = 0;
  while (waitpid(program, &status, WNOHANG) == 0) {
    const int signal = sigwaitinfo(&signals.held, nullptr);
    if (signal <= 0 || signal == SIGCHLD) continue;
    constexpr double kSecondsForWitness = 0.25;
    const bool reached_group =
        receive_message(witness.socket(), in_seconds(kSecondsForWitness)).has_value();
    if (!reached_group) kill(program, signal);
  }
  return status;
}

int end_like(int wait_status) {
  if (WIFEXITED(wait_status)) return WEXITSTATUS(wait_status);
  const int signal = WTERMSIG(wait_status);
  become_expendable();  // A core file of ours would replace the program's.
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  constexpr int kShellsSignalBase = 128;
  return kShellsSignalBase + signal;
}

}  // namespace ortdiag::system
