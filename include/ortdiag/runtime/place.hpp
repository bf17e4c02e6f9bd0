#pragma once
#include "ortdiag/placement/placement.hpp"

namespace ortdiag::runtime {

// Has ONNX Runtime optimize and partition the model for a CUDA provider whose kernels do nothing.
// Throws InputError if it refuses the model.
placement::Placement place(const graph::Model& model, placement::Level level,
                           const placement::Release& release = placement::Release::nearest());

}  // namespace ortdiag::runtime
