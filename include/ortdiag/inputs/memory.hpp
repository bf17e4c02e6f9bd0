#pragma once
#include <optional>

#include "ortdiag/graph/shapes.hpp"

namespace ortdiag::inputs {

// The machine's memory, or the container's limit if that is lower.
size_t host_memory_bytes();
size_t resident_bytes();

// Throws EnvironmentError, with the size needed, unless a run fits on the GPU or, without one, on
// the host. Tensors of unknown size count as nothing, so a run that passes may still fail.
void require_memory(const graph::Graph& graph, const graph::Shapes& shapes,
                    std::optional<size_t> gpu_bytes);

}  // namespace ortdiag::inputs
