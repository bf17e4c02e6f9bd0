#include "ortdiag/placement/rules.hpp"

#include <algorithm>

#include "refusals.hpp"

namespace ortdiag::placement {

std::string_view code(Reason reason) {
  switch (reason) {
    case Reason::NoKernel: return "no-kernel";
    case Reason::NoKernelForOpset: return "no-kernel-for-opset";
    case Reason::NoKernelForType: return "no-kernel-for-type";
    case Reason::RefusedAttribute: return "refused-attribute";
    case Reason::ShapeArithmetic: return "shape-arithmetic";
    case Reason::TakenForShapeArithmetic: return "taken-for-shape-arithmetic";
    case Reason::InsertedCast: return "inserted-cast";
    case Reason::CpuOptimization: return "cpu-optimization";
    case Reason::CustomOp: return "custom-op";
    case Reason::Unknown: return "unknown";
  }
  return "";
}

bool Partitioner::is_cheap_on_cpu(const Argument& input) const {
  const bool narrow_float = is_floating(input.dtype) && bits(input.dtype) >= 8 && bits(input.dtype) < 32;
  if (input.name.empty() || narrow_float) return false;
  return input.is_small_initializer || input.is_graph_input ||
         (host_values_.contains(input.name) && !input.kernel_keeps_on_host);
}

std::optional<Fallback> Partitioner::decide(const Candidate& node) {
  std::optional<Fallback> fallback;
  if (!node.claimed_earlier) fallback = node.has_kernel ? find_refusal(node) : explain_missing_kernel(node);

  // Only a node that reads a host value is considered for the CPU, so what follows an ordinary fallback returns to
  // CUDA.
  const auto on_host = [&](const std::string& name) { return host_values_.contains(name); };
  const bool examined =
      std::ranges::any_of(node.inputs, on_host, &Argument::name) || std::ranges::any_of(node.captured, on_host);
  if (examined && !fallback &&
      std::ranges::all_of(node.inputs, [&](const Argument& input) { return is_cheap_on_cpu(input); })) {
    fallback = {Reason::ShapeArithmetic, "shape arithmetic, kept on the CPU on purpose"};
  }
  for (const Argument& output : node.outputs) {
    if (!output.name.empty() && (fallback ? examined : output.kernel_keeps_on_host)) host_values_.insert(output.name);
  }
  return fallback;
}

}  // namespace ortdiag::placement
