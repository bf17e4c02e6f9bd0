#include "ortdiag/core/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "ortdiag/core/atomic_file.hpp"
#include "ortdiag/core/error.hpp"

namespace ortdiag {

namespace fs = std::filesystem;

MappedFile::MappedFile(const fs::path& path) {
  std::error_code error;
  const size_t size = fs::file_size(path, error);
  const auto unreadable = [&](const std::string& why) {
    return InputError(
        fmt::format("cannot read {}: {}; give the path of a readable file", path.string(), why));
  };
  if (error) throw unreadable(error.message());
  if (size == 0)
    throw InputError(fmt::format("{} is empty; export or download it again", path.string()));

  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) throw unreadable(std::strerror(errno));
  const void* mapping = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  const int mapping_error = errno;
  close(file);
  if (mapping == MAP_FAILED) throw unreadable(std::strerror(mapping_error));
  bytes_ = {static_cast<const char*>(mapping), size};
}

MappedFile::~MappedFile() { munmap(const_cast<char*>(bytes_.data()), bytes_.size()); }

void write_atomically(const fs::path& path, std::string_view content) {
  AtomicFile file(path);
  file.append(content);
  file.commit();
}

}  // namespace ortdiag
