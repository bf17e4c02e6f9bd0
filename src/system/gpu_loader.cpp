// Loads the chosen set of NVIDIA's libraries, and then the CUDA back end that was built for it.
#include <fmt/format.h>

#include "nvidia_libraries.hpp"
#include "ortdiag/core/libraries.hpp"
#include "ortdiag/system/library_folders.hpp"

namespace ortdiag::system {
namespace {

namespace fs = std::filesystem;

// Once a file is loaded, every later reference to it by name resolves to that copy.
void load_with_parts(const NvidiaLibrary& library) {
  std::vector<fs::path> files;
  for (const std::string& pattern : library.parts)
    std::ranges::copy(paths_matching(library.path->parent_path(), pattern),
                      std::back_inserter(files));
  files.push_back(*library.path);
  for (const fs::path& file : files) {
    if (dlopen(file.c_str(), RTLD_LAZY) || !library.is_required) continue;
    throw EnvironmentError(
        fmt::format("{} does not load ({}); install it again", library.name, dlerror()));
  }
}

fs::path load_libraries() {
  const std::optional<int> driver = driver_cuda_version();
  if (!driver) throw EnvironmentError("there is no NVIDIA driver");
  const LibrarySet set = choose_libraries();
  if (!fs::exists(set.cuda.module()))
    throw EnvironmentError(
        "this ortdiag was built without CUDA; build it with CUDA 12 or 13 and cuDNN 9");
  if (*driver / 1000 < set.cuda.major) {
    throw EnvironmentError(
        fmt::format("this ortdiag was built for CUDA {}, which needs NVIDIA driver {} or later",
                    set.cuda.major, set.cuda.least_driver));
  }
  for (const NvidiaLibrary& library : set.libraries) {
    if (library.is_required && !library.path)
      throw EnvironmentError(fmt::format("{}; {}", library.absence_in_words(), library.how_to_get));
  }
  for (const NvidiaLibrary& library : set.libraries) {
    if (library.path) load_with_parts(library);
  }
  return set.cuda.module();
}

}  // namespace

std::unique_ptr<backend::CudaBackend> open_cuda_module(const fs::path& module,
                                                       const backend::CudaOptions& options) {
  return std::unique_ptr<backend::CudaBackend>(
      load_function<backend::OpenCudaBackend>(module, backend::kOpenCudaBackend)(options));
}

std::unique_ptr<backend::CudaBackend> open_gpu(const backend::CudaOptions& options) {
  static const fs::path module = load_libraries();
  return open_cuda_module(module, options);
}

}  // namespace ortdiag::system
