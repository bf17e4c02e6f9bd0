// How ONNX Runtime's CUDA provider chooses its nodes.
#pragma once
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "ortdiag/core/operation.hpp"

namespace ortdiag::placement {

enum class Reason : uint8_t {
  NoKernel,
  NoKernelForOpset,
  NoKernelForType,
  RefusedAttribute,
  ShapeArithmetic,
  TakenForShapeArithmetic,  // The same rule, catching a real tensor. Only a run's sizes tell the two apart.
  InsertedCast,
  CpuOptimization,
  CustomOp,
  Unknown,  // An imported profile shows the node on the CPU, and no more.
};
// The stable spelling, such as "no-kernel".
std::string_view code(Reason reason);

// Why a node stays on the CPU.
struct Fallback {
  Reason reason;
  std::string detail;
};

struct Argument {
  std::string name;  // Empty if omitted.
  DType dtype = DType::Undefined;
  bool is_small_initializer = false;
  bool is_graph_input = false;
  bool kernel_keeps_on_host = false;
};
constexpr int64_t kSmallInitializerElements = 100;

struct Candidate {
  Operation op;  // Its opset is the one that introduced this revision of the operator.
  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
  std::vector<std::string> captured;  // What its subgraphs read from outside.
  bool has_kernel = false;
  bool claimed_earlier = false;
};

// Decides on the nodes of one graph, which must come in topological order.
class Partitioner {
 public:
  // Empty if CUDA takes the node.
  std::optional<Fallback> decide(const Candidate& node);

 private:
  bool is_cheap_on_cpu(const Argument& input) const;

  std::unordered_set<std::string> host_values_;  // Those that descend from a Shape or Size.
};

}  // namespace ortdiag::placement
