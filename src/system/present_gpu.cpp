#include <cstdlib>
#include <fstream>
#include <system_error>

#include "ortdiag/core/files.hpp"
#include "ortdiag/system/child_process.hpp"
#include "ortdiag/system/gpu.hpp"

namespace ortdiag::system {

std::optional<std::string> present_gpu_name() try {
  const char* variable = std::getenv("CUDA_VISIBLE_DEVICES");
  const std::string visible = variable ? variable : "0";
  const std::string first = visible.substr(0, visible.find(','));
  const TemporaryFolder folder;
  const std::filesystem::path log = folder.path() / "name";
  ChildProcess query(
      {{"nvidia-smi", "--query-gpu=name", "--format=csv,noheader", "--id=" + first}, {}, log});
  if (query.wait() != 0) return std::nullopt;
  std::ifstream answer(log);
  std::string name;
  return std::getline(answer, name) ? std::optional(name) : std::nullopt;
} catch (const std::system_error&) {
  return std::nullopt;  // nvidia-smi comes with the driver, so there is no driver.
}

}  // namespace ortdiag::system
