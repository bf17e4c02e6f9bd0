#include "ortdiag/core/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <random>

#include "ortdiag/core/error.hpp"
#include "ortdiag/core/streams.hpp"

namespace ortdiag {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBufferBytes = size_t{1} << 20U;
constexpr mode_t kUsualMode = 0666;

// A descriptor of ours is shared and not opened again, so that it keeps its position.
int open_stream(const fs::path& path) {
  const std::optional<FileDescriptor> descriptor = descriptor_named_by(path);
  if (descriptor && descriptor->process == getpid())
    return fcntl(descriptor->number, F_DUPFD_CLOEXEC, 0);
  return open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
}

}  // namespace

AtomicFile::AtomicFile(const fs::path& path) : path_(path) {
  if (names_stream(path)) {
    file_ = open_stream(path);
    if (file_ < 0) fail();
    return;
  }
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) fail();
  target_ = fs::weakly_canonical(fs::absolute(path));
  draft_.emplace(target_.parent_path() / fmt::format(".ortdiag-{:08x}", std::random_device()()));
  file_ = open(draft_->path().c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kUsualMode);
  if (file_ < 0) fail();
  if (exists) fchmod(file_, old.st_mode & ACCESSPERMS);
}

AtomicFile::~AtomicFile() { close(file_); }

void AtomicFile::append(std::string_view bytes) {
  if (buffer_.size() + bytes.size() <= kBufferBytes) {
    buffer_ += bytes;
    return;
  }
  write_all(buffer_);
  buffer_.clear();
  write_all(bytes);
}

void AtomicFile::flush() {
  write_all(buffer_);
  buffer_.clear();
  // Some file systems report a full disk only now. Others cannot sync at all.
  if (!target_.empty() && fdatasync(file_) != 0 && errno != EINVAL) fail();
}

void AtomicFile::commit() {
  flush();
  if (draft_ && std::rename(draft_->path().c_str(), target_.c_str()) != 0) fail();
}

void AtomicFile::write_all(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(written);
  }
}

void AtomicFile::fail() const {
  const std::string why = std::strerror(errno);
  throw EnvironmentError(
      fmt::format("cannot write {}: {}; choose another place", path_.string(), why));
}

}  // namespace ortdiag
