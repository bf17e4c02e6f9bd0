#include "spawn.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace ortdiag::system {
namespace {

std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> entries;
  for (char** next = environ; *next; ++next) {
    const std::string entry = *next;
    if (!variables.contains(entry.substr(0, entry.find('=')))) entries.push_back(entry);
  }
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> null_terminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (size_t i = 0; i < strings.size(); ++i) pointers[i] = const_cast<char*>(strings[i].c_str());
  return pointers;
}

}  // namespace

int spawn(pid_t& id, const std::vector<std::string>& words,
          const std::map<std::string, std::string>& variables,
          const posix_spawn_file_actions_t* files, const posix_spawnattr_t* attributes) {
  const std::vector<std::string> environment = environment_with(variables);
  return posix_spawnp(&id, words.front().c_str(), files, attributes, null_terminated(words).data(),
                      null_terminated(environment).data());
}

}  // namespace ortdiag::system
