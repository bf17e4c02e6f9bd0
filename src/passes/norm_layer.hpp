#pragma once
#include "context.hpp"
#include "ortdiag/graph/patterns.hpp"

namespace ortdiag::passes {

// A LayerNorm or RMSNorm of the last axis, in float or float16, with constant parameters.
struct NormLayer : graph::LayerNorm {
  bool is_rms = false;
  const Node* last = nullptr;
};

// Anchored at the operator, or at the first ReduceMean of its pieces.
std::optional<NormLayer> match_norm_layer(const Context& c, const Node& anchor);

}  // namespace ortdiag::passes
