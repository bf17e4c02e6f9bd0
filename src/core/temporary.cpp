#include "ortdiag/core/temporary.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "ortdiag/core/error.hpp"

namespace ortdiag {
namespace {

// A signal handler can take no lock, so the live paths are kept in slots. Far fewer are ever in
// use.
std::array<std::atomic<const char*>, 256> live_paths;

void replace_live_path(const char* old_path, const char* new_path) {
  for (std::atomic<const char*>& slot : live_paths) {
    const char* expected = old_path;
    if (slot.compare_exchange_strong(expected, new_path)) return;
  }
}

// std::filesystem::remove_all allocates memory, which a signal handler must not.
void remove_tree(int parent, const char* name) noexcept {
  if (unlinkat(parent, name, 0) == 0) return;
  const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0) return;
  alignas(dirent64) std::array<char, 4096> entries{};
  while (true) {
    const long size = syscall(SYS_getdents64, folder, entries.data(), entries.size());
    if (size <= 0) break;
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      const std::string_view child = entry->d_name;
      if (child != "." && child != "..") remove_tree(folder, entry->d_name);
      at += entry->d_reclen;
    }
  }
  close(folder);
  unlinkat(parent, name, AT_REMOVEDIR);
}

void clean_up_and_die(int signal) {
  remove_temporary_paths();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

std::string make_temporary_folder() {
  const char* parent = std::getenv("TMPDIR");
  std::string pattern =
      std::filesystem::absolute(parent && *parent ? parent : "/tmp") / "ortdiag-XXXXXX";
  if (!mkdtemp(pattern.data()))
    throw EnvironmentError("cannot make a temporary folder; set TMPDIR to a writable one");
  return pattern;
}

}  // namespace

TemporaryPath::TemporaryPath(std::filesystem::path path) : path_(std::move(path)) {
  replace_live_path(nullptr, path_.c_str());
}

TemporaryPath::~TemporaryPath() {
  remove_tree(AT_FDCWD, path_.c_str());
  replace_live_path(path_.c_str(), nullptr);
}

TemporaryFolder::TemporaryFolder() : TemporaryPath(make_temporary_folder()) {}

void remove_temporary_paths() noexcept {
  for (const std::atomic<const char*>& slot : live_paths) {
    if (const char* path = slot) remove_tree(AT_FDCWD, path);
  }
}

void remove_temporary_paths_on_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    // One that is ignored, as under nohup, stays so.
    if (std::signal(signal, clean_up_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

void forget_temporary_paths() noexcept {
  for (std::atomic<const char*>& slot : live_paths) slot = nullptr;
}

}  // namespace ortdiag
