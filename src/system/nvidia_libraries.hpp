// Chooses one set of NVIDIA's libraries that fit each other, the driver and a CUDA back end of this
// build.
#pragma once
#include <filesystem>
#include <optional>
#include <string>
#include <vector>
#include "ortdiag/system/gpu.hpp"

namespace ortdiag::system {

struct CudaRelease {
  int major;
  int least_driver;

  // The back end that was built with it. This build may not have one.
  std::filesystem::path module() const;
};

struct NvidiaLibrary {
  std::string name;
  std::string file;
  // Patterns for the files beside it that it opens by name, and could otherwise get from another
  // install.
  std::vector<std::string> parts;
  bool is_required = true;
  std::optional<std::filesystem::path> path;
  std::string how_to_get;

  std::string absence_in_words() const;
};

struct LibrarySet {
  CudaRelease cuda;
  std::vector<NvidiaLibrary> libraries;  // Each comes after those that it needs.
};

// If no set is whole, the one that is nearest to it. Nothing is loaded into this process.
LibrarySet choose_libraries();

}  // namespace ortdiag::system
