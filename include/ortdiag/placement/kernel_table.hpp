#pragma once
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ortdiag::placement {

struct TypeConstraint {
  std::string name;
  std::vector<std::string> types;  // "float" for a tensor, "seq(tensor(float))" for anything else.
};

// One kernel of ONNX Runtime's CUDA provider.
struct KernelDef {
  std::string domain;
  std::string op_type;
  int first_version = 0;
  int last_version = 0;
  std::vector<size_t> host_inputs;
  std::vector<size_t> host_outputs;
  std::vector<TypeConstraint> constraints;

  // Whether it serves the revision of its operator that came with that opset.
  bool serves(int since_version) const;
};

constexpr std::string_view kDefaultRelease = "1.30";

// A release of ONNX Runtime whose kernel table is built in.
class Release {
 public:
  // Reads "1.22" or "1.22.1". One that has no table gives the nearest that has. Throws InputError for other text.
  static const Release& nearest(std::string_view version = kDefaultRelease);
  // Oldest first.
  static std::vector<std::string> names();

  const std::string& name() const { return name_; }
  std::span<const KernelDef> cuda_kernels() const { return kernels_; }
  std::span<const KernelDef> cuda_kernels(std::string_view domain, std::string_view op_type) const;

 private:
  std::string name_;
  std::vector<KernelDef> kernels_;
};

}  // namespace ortdiag::placement
