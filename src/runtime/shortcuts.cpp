#include "shortcuts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ortdiag/core/text.hpp"

namespace ortdiag::runtime {
namespace {

constexpr size_t kMostNodesToMerge = 15'000;

size_t width_of(const graph::Graph& graph) {
  size_t width = graph.inputs.size() + graph.outputs.size();
  for (const graph::Node& node : graph.nodes()) width = std::max(width, node.inputs.size());
  return width;
}

std::string size_in_words(const graph::Graph& graph) {
  const size_t width = width_of(graph);
  if (width > kMostWidthToPlaceInFull)
    return counted(static_cast<int64_t>(width), "tensor") + " side by side";
  return counted(std::ssize(graph.nodes()), "node");
}

const char* skipped_in_words(Shortcut shortcut, placement::Level level) {
  const bool has_cuda_fusions = level > placement::Level::Basic;
  if (shortcut == Shortcut::SkipOptimizers) return "optimizations";
  if (shortcut == Shortcut::SkipMerging) {
    return has_cuda_fusions ? "Reshape fusions, CUDA fusions and merges of equal nodes"
                            : "Reshape fusions and merges of equal nodes";
  }
  return has_cuda_fusions ? "Reshape fusions and CUDA fusions" : "Reshape fusions";
}

}  // namespace

Shortcut shortcut_for(const graph::Graph& graph) {
  const size_t nodes = graph.nodes().size();
  const size_t width = width_of(graph);
  if (width > kMostWidthToOptimize) return Shortcut::SkipOptimizers;
  if (nodes > kMostNodesToMerge) return Shortcut::SkipMerging;
  if (nodes > kMostNodesToPlaceInFull || width > kMostWidthToPlaceInFull)
    return Shortcut::SkipPartitioning;
  return Shortcut::None;
}

std::string note_on_shortcut(const graph::Graph& graph, placement::Level level) {
  const Shortcut shortcut = shortcut_for(graph);
  if (shortcut == Shortcut::None || level == placement::Level::None) return "";
  return fmt::format(
      "With {}, the graph is shown before its {}, which ONNX Runtime is slow to make at this size. "
      "Those can remove shape arithmetic and merge neighbours. A run of the model shows the final "
      "graph.",
      size_in_words(graph), skipped_in_words(shortcut, level));
}

}  // namespace ortdiag::runtime
