#pragma once
#include <filesystem>
#include <string>
#include <string_view>

#include "ortdiag/core/temporary.hpp"

namespace ortdiag {

// A whole file, mapped read-only. Throws InputError if it cannot be opened.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

// Readers see the old file or the whole new one. Throws EnvironmentError.
void write_atomically(const std::filesystem::path& path, std::string_view content);

}  // namespace ortdiag
