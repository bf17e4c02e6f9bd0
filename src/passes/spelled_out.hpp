// Layers that an older opset lacks, in the spellings that ONNX Runtime and --fuse know.
#pragma once
#include "context.hpp"

namespace ortdiag::passes {

bool must_be_spelled_out(const Operation& op, int opset);
// Empty for a form that it cannot spell, and for a fused kernel that the model need not lose.
std::optional<Patch> spell_out(const Context& c, const Node& node);

}  // namespace ortdiag::passes
