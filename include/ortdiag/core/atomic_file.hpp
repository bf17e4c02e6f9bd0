#pragma once
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "ortdiag/core/temporary.hpp"

namespace ortdiag {

// A file that is written in pieces to a hidden draft, and appears whole on commit(). Until then
// nothing changes at `path`. A device or a pipe is written to directly. Throws EnvironmentError.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void append(std::string_view bytes);
  // Gets what was appended onto the disk. Of several files, flush each before committing any: after
  // that, a full disk can hardly stop a commit.
  void flush();
  void commit();

 private:
  void write_all(std::string_view bytes);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path target_;  // Where links lead. Empty for a device or a pipe.
  std::optional<TemporaryPath> draft_;
  std::string buffer_;
  int file_ = -1;
};

}  // namespace ortdiag
