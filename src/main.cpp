#include <csignal>

#include "ortdiag/cli/cli.hpp"

int main(int argc, char** argv) {
  // A write past the limit on a file's size then fails as on a full disk, with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  return ortdiag::cli::run(argc, argv);
}
