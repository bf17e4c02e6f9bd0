#pragma once
#include <sys/types.h>

#include <filesystem>

namespace ortdiag {

// Removes a file or a folder at the end of the scope, or when the process dies, however it dies.
class Janitor {
 public:
  explicit Janitor(std::filesystem::path path);
  Janitor(const Janitor&) = delete;
  Janitor& operator=(const Janitor&) = delete;
  ~Janitor();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  pid_t watcher_ = 0;
  int lifeline_ = -1;
};

}  // namespace ortdiag
