#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <csignal>

#include "ortdiag/cli/cli.hpp"
#include "ortdiag/core/temporary.hpp"

int main(int argc, char** argv) {
  // The next file to be opened would take the number of a closed stream, and get its text. With a
  // read-only stand-in, writing to the stream still fails.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
  // A write past the limit on a file's size then fails as on a full disk, with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  // Freeing a large graph fills malloc's fast bins with millions of small blocks. Merging those
  // later, when they have left the caches, is slower than merging each as it is freed.
  mallopt(M_MXFAST, 0);
  ortdiag::remove_temporary_paths_on_signals();
  return ortdiag::cli::run(argc, argv);
}
