#pragma once
#include <spawn.h>

#include <map>
#include <string>
#include <vector>

namespace ortdiag::system {

// posix_spawnp, with `variables` set on top of this process's own. Gives its error number.
int spawn(pid_t& id, const std::vector<std::string>& words,
          const std::map<std::string, std::string>& variables,
          const posix_spawn_file_actions_t* files, const posix_spawnattr_t* attributes);

}  // namespace ortdiag::system
