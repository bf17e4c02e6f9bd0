// What ONNX Runtime's CUDA kernels do for a node, beyond its arithmetic.
#pragma once
#include "ortdiag/graph/match.hpp"
#include "ortdiag/placement/placement.hpp"

namespace ortdiag::placement {

// The kernels that are known to be far slower than their bytes and FLOPs allow.
enum class SlowKernel : uint8_t {
  None,
  NearestResize,   // The general one, for axes that have no kernel of their own.
  CudnnReduction,  // cudnnReduceTensor.
  CumSum,          // Each thread adds up all the elements before its own.
  ScatterSlices,   // One thread copies each slice.
  FewRows,         // One block normalizes each row.
  Bnb4,            // MatMulBnb4.
};

// For one call of a node.
struct KernelUse {
  std::string_view path;  // Its row in the release's table.
  Effort effort;
  SlowKernel slow = SlowKernel::None;
  // The elements that one thread or block of a slow kernel goes through.
  int64_t serial_length = 0;
};

// By NodeId. A node on the CPU asks for nothing. Where a size is open or unknown, the usual path is
// taken.
std::vector<KernelUse> predict_kernel_uses(const Placement& placement, const graph::Shapes& shapes);

// A check that a kernel makes only when it is created or run, after the node was placed.
struct BrokenLimit {
  std::string what;  // It follows "the CUDA kernel".
  std::string remedy;
  const Release* mended_in = nullptr;
};
std::optional<BrokenLimit> find_broken_limit(const graph::Matcher& model, const graph::Node& node,
                                             const Release& release);

}  // namespace ortdiag::placement
