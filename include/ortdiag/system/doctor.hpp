// What this machine has and lacks, for ortdiag and for the user's own ONNX Runtime.
#pragma once
#include <optional>
#include <string>
#include <vector>

namespace ortdiag::system {

struct CheckResult {
  std::string subject;
  std::string state;
  std::string remedy;  // Empty if all is well.
};

// The ONNX Runtime that ortdiag carries, the driver, the GPU and NVIDIA's libraries.
std::vector<CheckResult> check_own_needs();

// Whether that Python's onnxruntime really runs a model on CUDA. Empty stands for the first one on
// the PATH.
std::vector<CheckResult> check_python(const std::string& python);

// Why a CUDA provider failed with `error`, and what to do. Without a Python, its library was named
// directly.
CheckResult explain_failed_provider(const std::optional<std::string>& python,
                                    const std::string& error);

}  // namespace ortdiag::system
