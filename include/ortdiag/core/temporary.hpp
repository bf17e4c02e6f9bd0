#pragma once
#include <filesystem>

namespace ortdiag {

// A file or a folder that is removed at the end of the scope, or by remove_temporary_paths().
class TemporaryPath {
 public:
  explicit TemporaryPath(std::filesystem::path path);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// A new private folder under TMPDIR. Throws EnvironmentError.
struct TemporaryFolder : TemporaryPath {
  TemporaryFolder();
};

// For a process that ends without running destructors. A signal handler may call it.
void remove_temporary_paths() noexcept;
// From now on, Ctrl-C and the like call that before they end the process.
void remove_temporary_paths_on_signals();
// For a forked child, which must leave its parent's paths alone.
void forget_temporary_paths() noexcept;

}  // namespace ortdiag
