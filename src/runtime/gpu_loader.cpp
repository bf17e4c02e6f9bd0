// Finds NVIDIA's libraries on the system or in pip packages, then loads the CUDA back end.
#include <fmt/format.h>
#include <glob.h>
#include <link.h>

#include <cstdlib>
#include <ranges>

#include "nvidia_libraries.hpp"
#include "ortdiag/runtime/libraries.hpp"
#include "shared_library.hpp"

namespace ortdiag::runtime {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

// Patterns for folders. The environment that ortdiag is installed in is searched, and every Python on the PATH.
std::vector<std::string> search_patterns() {
  std::vector<std::string> prefixes{library_folder() / "../..", variable("VIRTUAL_ENV"), variable("CONDA_PREFIX"),
                                    variable("HOME") + "/.local"};
  const std::string path = variable("PATH");
  for (const auto entry : std::views::split(path, ':'))
    prefixes.push_back(std::string(entry.begin(), entry.end()) + "/..");

  std::vector<std::string> patterns;
  for (const std::string& toolkit : {variable("CUDA_HOME"), variable("CUDNN_ROOT"), std::string("/usr/local/cuda*")}) {
    if (!toolkit.empty()) patterns.insert(patterns.end(), {toolkit + "/lib*", toolkit + "/extras/CUPTI/lib64"});
  }
  for (const std::string& prefix : prefixes) {
    if (!prefix.empty())
      patterns.insert(patterns.end(), {prefix + "/lib", prefix + "/lib/python3*/*-packages/nvidia/*/lib"});
  }
  return patterns;
}

void* load_first_match(const std::string& pattern) {
  glob_t matches{};
  glob(pattern.c_str(), 0, nullptr, &matches);
  void* handle = nullptr;
  for (size_t i = 0; i < matches.gl_pathc && !handle; ++i) handle = dlopen(matches.gl_pathv[i], RTLD_LAZY);
  globfree(&matches);
  return handle;
}

}  // namespace

// Once a library is loaded, the back end's reference to it by name resolves to that copy.
std::optional<fs::path> NvidiaLibrary::load() const {
  void* handle = dlopen(file, RTLD_LAZY);
  for (const std::string& pattern : search_patterns()) {
    if (!handle) handle = load_first_match(pattern + "/" + file);
  }
  link_map* loaded = nullptr;
  if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0) return std::nullopt;
  return fs::weakly_canonical(loaded->l_name);
}

std::string NvidiaLibrary::how_to_get() const {
  return fmt::format("`pip install {}`, or add its folder to LD_LIBRARY_PATH", pip_package);
}

std::unique_ptr<backend::CudaBackend> open_cuda_module(const fs::path& module, const backend::CudaOptions& options) {
  return std::unique_ptr<backend::CudaBackend>(
      load_function<backend::OpenCudaBackend>(module, backend::kOpenCudaBackend)(options));
}

std::unique_ptr<backend::CudaBackend> open_gpu(const backend::CudaOptions& options) {
  // Asked first, since loading cuBLAS alone takes a quarter of a second.
  if (!dlopen(kDriverLibrary, RTLD_LAZY)) throw EnvironmentError("there is no NVIDIA driver");
  const fs::path module = library_folder() / kCudaModule;
  if (!fs::exists(module))
    throw EnvironmentError("this ortdiag was built without CUDA; build it with CUDA 13 and cuDNN 9");
  for (const NvidiaLibrary& library : kNvidiaLibraries) {
    const std::optional<fs::path> path = library.load();
    if (!path && library.pip_package)
      throw EnvironmentError(fmt::format("{} was not found; {}", library.file, library.how_to_get()));
    // NVRTC opens its other half by name alone, which fails in a pip package.
    if (path && !library.pip_package) load_first_match(path->parent_path() / "libnvrtc-builtins.so.13.*");
  }
  return open_cuda_module(module, options);
}

}  // namespace ortdiag::runtime
