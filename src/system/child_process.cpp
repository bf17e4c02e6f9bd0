#include "ortdiag/system/child_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <system_error>

#include "ortdiag/core/channel.hpp"
#include "spawn.hpp"

namespace ortdiag::system {
namespace {

std::array<int, 2> make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category());
  return ends;
}

// No exception may reach the callers, which are copies of the parent's.
[[noreturn]] void live_as_fork(const std::function<void(int)>& work, int socket,
                               const std::filesystem::path& scratch) noexcept {
  become_expendable();
  forget_temporary_paths();
  setenv("TMPDIR", scratch.c_str(), 1);
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  work(socket);
  _exit(0);
}

}  // namespace

ChildProcess::ChildProcess(const std::function<void(int socket)>& work) : scratch_(std::in_place) {
  const std::array<int, 2> ends = make_socket_pair();
  id_ = fork();
  if (id_ == 0) live_as_fork(work, ends[1], scratch_->path());
  const int error = errno;
  close(ends[1]);
  socket_ = ends[0];
  if (id_ > 0) return;
  close(socket_);
  throw std::system_error(error, std::generic_category(), "cannot start a child process");
}

ChildProcess::ChildProcess(const Setup& setup) {
  const std::array<int, 2> ends = make_socket_pair();
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, ends[1], kChildSocket);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, setup.log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  const int error = spawn(id_, setup.words, setup.variables, &files, nullptr);
  posix_spawn_file_actions_destroy(&files);
  close(ends[1]);
  if (error != 0) {
    close(ends[0]);
    throw std::system_error(error, std::generic_category());
  }
  socket_ = ends[0];
}

ChildProcess::~ChildProcess() {
  send_signal(SIGKILL);
  wait();
  close(socket_);
}

void ChildProcess::send_signal(int signal) const {
  if (!status_) kill(id_, signal);
}

int ChildProcess::wait() {
  if (status_) return *status_;
  int status = 0;
  while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  return status_.emplace(status);
}

std::string format_wait_status(int status) {
  return WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                             : fmt::format("exit status {}", WEXITSTATUS(status));
}

}  // namespace ortdiag::system
