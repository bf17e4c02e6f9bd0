#include "nvidia_libraries.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "ortdiag/core/libraries.hpp"
#include "ortdiag/system/library_folders.hpp"

namespace ortdiag::system {
namespace {

namespace fs = std::filesystem;

constexpr std::array kCudaReleases{CudaRelease{13, 580}, CudaRelease{12, 525}};
constexpr const char* kCudnnFile = "libcudnn.so.9";

// cuDNN's files have the same names for CUDA 12 and 13, and only it can tell which it is for. It
// cannot be unloaded, so a child process asks. 0 if it does not load.
int ask_cudnn_for_cuda_major(const fs::path& folder) {
  const fs::path library = folder / "libcudnn_graph.so.9";
  const pid_t child = fork();
  if (child == 0) {
    void* handle = dlopen(library.c_str(), RTLD_LAZY);
    void* function = handle ? dlsym(handle, "cudnnGetCudartVersion") : nullptr;
    _exit(function ? static_cast<int>(reinterpret_cast<size_t (*)()>(function)() / 1000) : 0);
  }
  int status = 0;
  const bool has_answered = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
  return has_answered ? WEXITSTATUS(status) : 0;
}

struct Cudnn {
  fs::path folder;
  int cuda_major;
};

std::vector<Cudnn> find_cudnns(const std::vector<fs::path>& folders) {
  std::vector<Cudnn> found;
  for (const fs::path& folder : folders) {
    std::error_code error;
    if (!fs::exists(folder / kCudnnFile, error)) continue;
    const fs::path real = fs::canonical(folder);
    if (std::ranges::count(found, real, &Cudnn::folder) == 0)
      found.push_back({real, ask_cudnn_for_cuda_major(real)});
  }
  return found;
}

NvidiaLibrary find_toolkit_library(NvidiaLibrary library, std::string_view package, int major,
                                   const std::vector<fs::path>& folders) {
  for (const fs::path& folder : folders) {
    std::error_code error;
    if (!fs::exists(folder / library.file, error)) continue;
    library.path = fs::canonical(folder) / library.file;
    break;
  }
  // From CUDA 13 on, the packages' names no longer hold the version.
  const std::string requirement =
      major == 12 ? fmt::format("{}-cu12", package) : fmt::format("'{}=={}.*'", package, major);
  library.how_to_get =
      fmt::format("`pip install {}`, or add its folder to LD_LIBRARY_PATH", requirement);
  return library;
}

NvidiaLibrary find_cudnn(int major, const std::vector<Cudnn>& cudnns) {
  NvidiaLibrary library{.name = "cuDNN",
                        .file = kCudnnFile,
                        .parts = {"libcudnn_graph.so.9", "libcudnn_ops.so.9", "libcudnn_cnn.so.9",
                                  "libcudnn_engines_*.so.9", "libcudnn_heuristic.so.9"}};
  if (const auto match = std::ranges::find(cudnns, major, &Cudnn::cuda_major);
      match != cudnns.end())
    library.path = match->folder / kCudnnFile;
  library.how_to_get =
      fmt::format("`pip install nvidia-cudnn-cu{}`, or add its folder to LD_LIBRARY_PATH", major);
  // Both packages write the same files, so pip would break the programs that use the one that is
  // there.
  if (!cudnns.empty() && cudnns.front().cuda_major != 0) {
    library.how_to_get = fmt::format(
        "the one in {} is for CUDA {}, and must not be overwritten: `pip install --no-deps "
        "--target DIR nvidia-cudnn-cu{}`, and set CUDNN_ROOT to DIR/nvidia/cudnn",
        cudnns.front().folder.string(), cudnns.front().cuda_major, major);
  }
  return library;
}

LibrarySet find_set(CudaRelease cuda, const std::vector<fs::path>& folders,
                    const std::vector<Cudnn>& cudnns) {
  const auto file = [&](const char* stem) { return fmt::format("lib{}.so.{}", stem, cuda.major); };
  const auto find = [&](NvidiaLibrary library, const char* package) {
    return find_toolkit_library(std::move(library), package, cuda.major, folders);
  };
  // cuDNN compiles some of its engines with NVRTC, and does without them otherwise.
  return {
      cuda,
      {find({"CUDA runtime", file("cudart")}, "nvidia-cuda-runtime"),
       find({"cuBLAS", file("cublas"), {file("cublasLt")}}, "nvidia-cublas"),
       find({"NVRTC", file("nvrtc"), {file("nvrtc-builtins") + ".*"}, false}, "nvidia-cuda-nvrtc"),
       find_cudnn(cuda.major, cudnns), find({"CUPTI", file("cupti")}, "nvidia-cuda-cupti")}};
}

}  // namespace

fs::path CudaRelease::module() const {
  return library_folder() / fmt::format("libortdiag_cu{}.so", major);
}

std::string NvidiaLibrary::absence_in_words() const {
  return fmt::format("no {} that fits was found", file);
}

std::optional<int> driver_cuda_version() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  void* function = driver ? dlsym(driver, "cuDriverGetVersion") : nullptr;
  if (!function) return std::nullopt;
  int version = 0;
  reinterpret_cast<int (*)(int*)>(function)(&version);
  return version;
}

LibrarySet choose_libraries() {
  const std::vector<fs::path> folders = nvidia_library_folders();
  const std::vector<Cudnn> cudnns = find_cudnns(folders);
  const int driver_major = driver_cuda_version().value_or(INT32_MAX) / 1000;
  std::vector<LibrarySet> sets;
  for (const CudaRelease cuda : kCudaReleases) sets.push_back(find_set(cuda, folders, cudnns));

  // Of two sets that are both whole, that with the earlier cuDNN is the one that the user's own
  // programs run on.
  const auto shortcomings = [&](const LibrarySet& set) {
    const bool lacks_library = std::ranges::any_of(set.libraries, [](const NvidiaLibrary& library) {
      return library.is_required && !library.path;
    });
    const auto cudnn_rank =
        std::ranges::find(cudnns, set.cuda.major, &Cudnn::cuda_major) - cudnns.begin();
    return std::tuple(!fs::exists(set.cuda.module()), set.cuda.major > driver_major, lacks_library,
                      cudnn_rank);
  };
  return std::ranges::min(sets, {}, shortcomings);
}

}  // namespace ortdiag::system
