// Several steps of ONNX Runtime take time with the square of a graph's size or width. This says
// which of them a placement does without.
#pragma once
#include "ortdiag/runtime/place.hpp"

namespace ortdiag::runtime {

// Each includes those before it.
enum class Shortcut : uint8_t {
  None,
  SkipPartitioning,  // The Memcpy pass and the memory planner.
  SkipMerging,       // The search for equal nodes and equal constants.
  SkipOptimizers,    // Even loading is too slow.
};

Shortcut shortcut_for(const graph::Graph& graph);
// Empty if the shortcut changes nothing at that level.
std::string note_on_shortcut(const graph::Graph& graph, placement::Level level);

}  // namespace ortdiag::runtime
