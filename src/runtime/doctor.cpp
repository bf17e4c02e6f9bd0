#include "ortdiag/runtime/doctor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "nvidia_libraries.hpp"
#include "ortdiag/core/files.hpp"
#include "ortdiag/runtime/libraries.hpp"
#include "shared_library.hpp"

namespace ortdiag::runtime {
namespace {

namespace fs = std::filesystem;

Checkup check_own_runtime() {
  try {
    return {"ONNX Runtime", onnxruntime_version() + ", carried by ortdiag"};
  } catch (const EnvironmentError& error) {
    return {"ONNX Runtime", error.what(), "install ortdiag again"};
  }
}

Checkup check_driver() {
  constexpr int kLeastCuda = 13000;
  int cuda = 0;
  try {
    load_function<int(int*)>(kDriverLibrary, "cuDriverGetVersion")(&cuda);
  } catch (const EnvironmentError&) {
    return {"driver", fmt::format("there is no NVIDIA driver: {} does not load", kDriverLibrary),
            "install NVIDIA driver 580 or later; start a container with `--gpus all`"};
  }
  const std::string state = fmt::format("supports CUDA {}.{}", cuda / 1000, cuda % 1000 / 10);
  if (cuda >= kLeastCuda) return {"driver", state};
  return {"driver", "too old: it " + state + ", and 13.0 is needed", "update to NVIDIA driver 580 or later"};
}

Checkup check_library(const NvidiaLibrary& library, const std::optional<fs::path>& found) {
  if (found) return {library.name, found->string()};
  return {library.name, fmt::format("{} was not found", library.file), library.how_to_get()};
}

Checkup check_gpu() {
  try {
    const auto gpu = open_gpu({});
    return {"GPU", fmt::format("{}, with {}", gpu->device_name(), gpu->library_versions())};
  } catch (const EnvironmentError& error) {
    return {"GPU", error.what(), "see whether `nvidia-smi` lists the GPU, and whether CUDA_VISIBLE_DEVICES hides it"};
  }
}

// The wait status, or nothing if the program could not be started. Its own output is dropped.
std::optional<int> run_quietly(const std::string& program, const fs::path& script, const fs::path& argument) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
  std::array<const char*, 4> words{program.c_str(), script.c_str(), argument.c_str()};
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &files, nullptr, const_cast<char**>(words.data()), environ);
  posix_spawn_file_actions_destroy(&files);
  int status = 0;
  return error == 0 && waitpid(child, &status, 0) == child ? std::optional(status) : std::nullopt;
}

}  // namespace

std::vector<Checkup> check_own_needs() {
  std::vector<Checkup> checkups{check_own_runtime(), check_driver()};
  for (const NvidiaLibrary& library : kNvidiaLibraries) {
    const std::optional<fs::path> found = library.load();
    if (library.pip_package) checkups.push_back(check_library(library, found));
  }
  if (!fs::exists(library_folder() / kCudaModule)) {
    checkups.push_back({"back end", "this ortdiag was built without CUDA",
                        "install CUDA Toolkit 13 and cuDNN 9, put nvcc on the PATH, and build ortdiag again"});
  }
  if (std::ranges::all_of(checkups, &std::string::empty, &Checkup::remedy)) checkups.push_back(check_gpu());
  return checkups;
}

std::vector<Checkup> check_python(const std::string& python) {
  const TemporaryFolder folder;
  const fs::path answers = folder.path() / "answers";
  const fs::path script = library_folder() / "check_onnxruntime.py";
  std::optional<int> status = run_quietly(python.empty() ? "python3" : python, script, answers);
  if (!status && !python.empty())
    throw InputError(fmt::format("cannot run {}; give --python the path of a Python interpreter", python));
  if (!status) return {{"Python", "there is no python3 on the PATH", "name yours with --python"}};

  std::vector<Checkup> checkups;
  std::ifstream file(answers);
  for (Checkup next;
       std::getline(file, next.subject) && std::getline(file, next.state) && std::getline(file, next.remedy);)
    checkups.push_back(next);
  if (*status == 0 && !checkups.empty()) return checkups;
  const std::string end =
      WIFSIGNALED(*status) ? strsignal(WTERMSIG(*status)) : fmt::format("exit status {}", WEXITSTATUS(*status));
  checkups.push_back({"Python", fmt::format("the check did not finish: {}", end),
                      checkups.empty() ? "name a Python of 3.8 or later with --python"
                                       : "install onnxruntime-gpu again, in a fresh environment"});
  return checkups;
}

}  // namespace ortdiag::runtime
