// Running a user's program as if ortdiag were not there.
#pragma once
#include <map>
#include <string>
#include <vector>

namespace ortdiag::system {

// The program has ortdiag's standard streams, and gets each signal once, whether that was sent to
// ortdiag or to both. Gives the status, as waitpid does. Throws InputError if it cannot be started.
int run_in_foreground(const std::vector<std::string>& words,
                      const std::map<std::string, std::string>& variables);

// Gives the exit status of a program that exited. If a signal ended it, the same one ends ortdiag.
int end_like(int wait_status);

}  // namespace ortdiag::system
