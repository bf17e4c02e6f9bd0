#pragma once
#include <array>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ortdiag/core/dtype.hpp"

namespace ortdiag::placement {

// Other is a map or a sparse tensor.
enum class Container : uint8_t { Tensor, Sequence, Optional, OptionalSequence, Other, Unknown };

struct ValueType {
  DType dtype = DType::Undefined;
  Container container = Container::Tensor;

  bool operator==(const ValueType&) const = default;
};

class TypeSet {
 public:
  void add(ValueType type);
  void add(const TypeSet& types);
  // What is not known about a type is taken to fit.
  bool allows(ValueType type) const;
  std::vector<DType> elements(Container container) const;
  bool has_only_tensors() const;

 private:
  std::array<uint32_t, static_cast<size_t>(Container::Unknown)> masks_{};
};

struct Position {
  bool is_output = false;
  size_t index = 0;

  bool operator==(const Position&) const = default;
};

struct TypeConstraint {
  std::string name;
  std::vector<Position> arguments;  // It is tested on the first of these that a node has.
  TypeSet types;
};

// One kernel of one of ONNX Runtime's providers.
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
  bool reads_on_host(size_t input) const;
  bool writes_on_host(size_t output) const;
};

// What a node asks of the GPU.
struct Effort {
  int64_t launches = 0;  // Kernels, library calls, memsets and copies within the GPU.
  int64_t uploads = 0;   // These two are copies that the kernel makes for itself.
  int64_t downloads = 0;
  int64_t waits = 0;  // The times that the host stops for queued work.

  // Adds `times` of the other. Counts stop short of overflow.
  void add(const Effort& other, int64_t times);
};

// What one path through a CUDA kernel does in a release, as seen on a mock GPU.
struct PathRecord {
  enum class State : uint8_t { Runs, IsSlow, Fails };
  State state = State::Runs;
  Effort fixed;
  Effort for_each_unit;  // Such as each class of a NonMaxSuppression.
};

constexpr std::string_view kDefaultRelease = "1.30";

// A release of ONNX Runtime whose kernel tables are built in.
class Release {
 public:
  // Reads "1.22" or "1.22.1". One that has no table gives the nearest that has. Throws InputError
  // for other text.
  static const Release& nearest(std::string_view version = kDefaultRelease);
  // Oldest first.
  static std::vector<std::string> names();

  const std::string& name() const { return name_; }
  // 22 for release 1.22.
  int number() const { return number_; }
  // It refuses a model that is newer than either.
  int newest_opset() const { return newest_opset_; }
  int newest_ir_version() const { return newest_ir_version_; }

  std::span<const KernelDef> cuda_kernels() const { return cuda_kernels_; }
  std::span<const KernelDef> cuda_kernels(std::string_view domain, std::string_view op_type) const;
  std::span<const KernelDef> cpu_kernels(std::string_view domain, std::string_view op_type) const;
  // Null if the release never takes that path. kernel_paths.cpp has the names.
  const PathRecord* path(std::string_view name) const;
  // The first later release in which that path simply runs. Null if there is none yet.
  const Release* first_to_mend(std::string_view path_name) const;

 private:
  explicit Release(int number);

  std::string name_;
  int number_;
  int newest_opset_ = 0;
  int newest_ir_version_ = 0;
  std::vector<KernelDef> cuda_kernels_;
  std::vector<KernelDef> cpu_kernels_;
  std::map<std::string_view, PathRecord> paths_;
};

}  // namespace ortdiag::placement
