#include "ortdiag/system/installation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>

#include "ortdiag/core/error.hpp"
#include "ortdiag/system/library_folders.hpp"
#include "python.hpp"

namespace ortdiag::system {
namespace {

// The loader looks in the system's own folders anyway, and they must stay last.
bool holds_only_added_libraries(const std::filesystem::path& folder) {
  const auto holds = [&](const char* pattern) { return !paths_matching(folder, pattern).empty(); };
  return (holds("libcu*.so*") || holds("libnv*.so*")) && !holds("libc.so*");
}

// The user's own search path comes first, as it does when their program runs.
std::string search_path_with(std::vector<std::filesystem::path> folders) {
  const std::vector<std::filesystem::path> usual = nvidia_library_folders();
  folders.insert(folders.end(), usual.begin(), usual.end());
  std::vector<std::string> path;
  if (const char* own = std::getenv("LD_LIBRARY_PATH"); own && *own) path.emplace_back(own);
  for (const std::filesystem::path& folder : folders) {
    if (holds_only_added_libraries(folder)) path.push_back(folder);
  }
  return fmt::format("{}", fmt::join(path, ":"));
}

}  // namespace

Installation find_onnxruntime(const std::string& python) {
  const std::optional<PythonAnswer> answer = ask_python(python, "find_onnxruntime.py");
  if (!answer) throw EnvironmentError("there is no python3 on the PATH; name yours with --python");
  if (answer->lines.empty()) {
    throw EnvironmentError(fmt::format(
        "{} has no onnxruntime of release 1.19 or later; `pip install onnxruntime-gpu`, or "
        "name another Python with --python",
        python.empty() ? "python3" : python));
  }
  const std::vector<std::string>& lines = answer->lines;
  return {lines.front(), search_path_with({lines.begin() + 1, lines.end()})};
}

Installation installation_at(const std::filesystem::path& library) {
  if (!std::filesystem::is_regular_file(library))
    throw InputError(library.string() + " is not a file; give --ort-lib a libonnxruntime.so");
  const std::filesystem::path file = std::filesystem::canonical(library);
  // In a wheel, it is in site-packages/onnxruntime/capi.
  return {file, search_path_with(paths_matching(file.parent_path(), "../../nvidia/*/lib"))};
}

}  // namespace ortdiag::system
