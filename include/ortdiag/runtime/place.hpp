#pragma once
#include "ortdiag/placement/placement.hpp"

namespace ortdiag::runtime {

// A placement that is only to be read may take shortcuts on a very large model. Its notes then say
// which.
enum class Purpose : uint8_t { Run, Read };
constexpr size_t kMostNodesToPlaceInFull = 8000;
// A graph's width is its inputs and outputs together, or the most inputs of one node.
constexpr size_t kMostWidthToPlaceInFull = 1000;
constexpr size_t kMostWidthToOptimize = 2500;

// Has ONNX Runtime optimize and partition the model for a CUDA provider whose kernels do nothing.
// Throws InputError if it refuses the model.
placement::Placement place(const graph::Model& model, placement::Level level,
                           const placement::Release& release = placement::Release::nearest(),
                           Purpose purpose = Purpose::Run);

}  // namespace ortdiag::runtime
