#include "ortdiag/placement/rules.hpp"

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

}  // namespace ortdiag::placement
