#pragma once
#include "ortdiag/graph/shapes.hpp"
#include "ortdiag/runtime/input_sizes.hpp"

namespace ortdiag::analysis {

// The shapes in a graph that ONNX Runtime made from `original`. With no sizes given they are symbolic.
graph::Shapes infer_placed_shapes(const graph::Graph& placed, const graph::Graph& original,
                                  const runtime::InputSizes& inputs = {});

}  // namespace ortdiag::analysis
