#pragma once
#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ortdiag/core/temporary.hpp"

namespace ortdiag::system {

// A running program, which is killed at the end of the scope if it has not ended by then.
class ChildProcess {
 public:
  struct Setup {
    std::vector<std::string> words;                // The first is looked for on the PATH.
    std::map<std::string, std::string> variables;  // Set on top of this process's own.
    std::filesystem::path log = "/dev/null";       // For its standard output and error.
  };
  // Throws std::system_error if it cannot be started.
  explicit ChildProcess(const Setup& setup);
  // A silent copy of this process, which calls `work` with its end of the socket, and then ends.
  explicit ChildProcess(const std::function<void(int socket)>& work);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  // A started program has the other end as kChildSocket.
  int socket() const { return socket_; }
  void send_signal(int signal) const;
  // Gives the status, as waitpid does.
  int wait();

 private:
  // A forked child keeps its temporary files here, since it is killed before it can remove them.
  std::optional<TemporaryFolder> scratch_;
  pid_t id_ = 0;
  int socket_ = -1;
  std::optional<int> status_;
};

// "exit status 2", "Segmentation fault"
std::string format_wait_status(int status);

}  // namespace ortdiag::system
