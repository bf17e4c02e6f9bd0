#include "ortdiag/system/doctor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "nvidia_libraries.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/runtime/libraries.hpp"
#include "ortdiag/system/child_process.hpp"
#include "python.hpp"

namespace ortdiag::system {
namespace {

namespace fs = std::filesystem;

CheckResult check_own_runtime() {
  try {
    return {"ONNX Runtime", runtime::onnxruntime_version() + ", carried by ortdiag"};
  } catch (const EnvironmentError& error) {
    return {"ONNX Runtime", error.what(), "install ortdiag again"};
  }
}

CheckResult check_driver(const CudaRelease& cuda) {
  const std::optional<int> version = driver_cuda_version();
  if (!version) {
    return {"driver", "there is no NVIDIA driver: libcuda.so.1 does not load",
            fmt::format("install NVIDIA driver {} or later; start a container with `--gpus all`",
                        cuda.least_driver)};
  }
  const std::string state =
      fmt::format("supports CUDA {}.{}", *version / 1000, *version % 1000 / 10);
  if (*version / 1000 >= cuda.major) return {"driver", state};
  const char* alternative =
      *version / 1000 == 12 ? ", or build ortdiag for CUDA 12 too, with `make cuda12`" : "";
  return {"driver", fmt::format("too old: it {}, and {}.0 is needed", state, cuda.major),
          fmt::format("update to NVIDIA driver {} or later{}", cuda.least_driver, alternative)};
}

CheckResult check_module(const CudaRelease& cuda) {
  if (fs::exists(cuda.module())) return {"back end", fmt::format("for CUDA {}", cuda.major)};
  return {"back end", "this ortdiag was built without CUDA",
          "run `make install`, with nvcc of CUDA Toolkit 12 or 13 on the PATH and cuDNN 9 "
          "installed; `make demo` leaves it out"};
}

CheckResult check_library(const NvidiaLibrary& library) {
  if (library.path) return {library.name, library.path->string()};
  return {library.name, library.absence_in_words(), library.how_to_get};
}

CheckResult check_gpu() {
  try {
    const auto gpu = open_gpu({});
    return {"GPU", fmt::format("{}, with {}", gpu->device_name(), gpu->library_versions())};
  } catch (const EnvironmentError& error) {
    return {"GPU", error.what(),
            "see whether `nvidia-smi` lists the GPU, and whether CUDA_VISIBLE_DEVICES hides it"};
  }
}

}  // namespace

std::vector<CheckResult> check_own_needs() {
  const LibrarySet set = choose_libraries();
  std::vector<CheckResult> results{check_own_runtime(), check_driver(set.cuda),
                                   check_module(set.cuda)};
  for (const NvidiaLibrary& library : set.libraries) {
    if (library.is_required) results.push_back(check_library(library));
  }
  if (std::ranges::all_of(results, &std::string::empty, &CheckResult::remedy))
    results.push_back(check_gpu());
  return results;
}

std::vector<CheckResult> check_python(const std::string& python) {
  const std::optional<PythonAnswer> answer = ask_python(python, "check_onnxruntime.py");
  if (!answer) return {{"Python", "there is no python3 on the PATH", "name yours with --python"}};

  std::vector<CheckResult> results;
  const std::vector<std::string>& lines = answer->lines;
  for (size_t i = 0; i + 2 < lines.size(); i += 3)
    results.push_back({lines[i], lines[i + 1], lines[i + 2]});
  if (answer->status == 0 && !results.empty()) return results;
  const std::string end = format_wait_status(answer->status);
  results.push_back({"Python", fmt::format("the check did not finish: {}", end),
                     results.empty() ? "name a Python of 3.8 or later with --python"
                                     : "install onnxruntime-gpu again, in a fresh environment"});
  return results;
}

CheckResult explain_failed_provider(const std::optional<std::string>& python,
                                    const std::string& error) {
  std::vector<CheckResult> results = python ? check_python(*python) : std::vector<CheckResult>();
  for (CheckResult& result : results) {
    // These states are written to follow their subjects.
    if (result.subject != "Python") result.state = result.subject + ": " + result.state;
  }
  // Nothing else matters without a driver.
  if (!driver_cuda_version()) results = {check_driver(choose_libraries().cuda)};
  const auto fault = std::ranges::find_if_not(results, &std::string::empty, &CheckResult::remedy);
  if (fault != results.end()) return *fault;
  return {"CUDA provider", error,
          "give --python or --ort-lib an onnxruntime-gpu whose CUDA and cuDNN are installed; "
          "`ortdiag doctor` checks the rest"};
}

}  // namespace ortdiag::system
