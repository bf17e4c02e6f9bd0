#include "placed_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "ortdiag/core/error.hpp"
#include "ortdiag/placement/placed_shapes.hpp"
#include "ortdiag/runtime/libraries.hpp"

namespace ortdiag::engines {
namespace {

using placement::Placement;

// Users who read "Force fallback to CPU" in an old log, or with the optimizers off, ask about nodes
// that are gone by default. That needs saying only if no shape arithmetic is left to explain.
std::vector<graph::Node> find_optimized_away(const graph::Model& model, const Placement& placed,
                                             placement::Level level) {
  constexpr size_t kMostNodesToPlaceTwice = 3000;
  const std::vector<graph::Node>& nodes = model.graph().nodes();
  if (level == placement::Level::None || nodes.size() > kMostNodesToPlaceTwice ||
      std::ranges::any_of(placed.nodes, &placement::PlacedNode::is_shape_arithmetic) ||
      std::ranges::none_of(nodes, [](const graph::Node& node) {
        return node.op.is("Shape") || node.op.is("Size");
      })) {
    return {};
  }
  std::vector<graph::Node> removed;
  try {
    const Placement unoptimized =
        runtime::place(model, placement::Level::None, *placed.release, runtime::Purpose::Read);
    for (graph::NodeId id = 0; id < unoptimized.nodes.size(); ++id) {
      if (unoptimized.nodes[id].is_shape_arithmetic())
        removed.push_back(unoptimized.graph().node(id));
    }
  } catch (const InputError&) {
    // Some models load only once constant folding has removed a node that has no kernel.
    return {};
  }
  return removed;
}

Notes notes_on_placement(const Placement& placed, const std::string& asked_release) {
  const std::string release = placed.release->name();
  const std::string library = runtime::onnxruntime_version();
  Notes notes;
  if (auto note = placement::note_on_nearest_release(asked_release, *placed.release))
    notes.push_back(std::move(*note));
  if (!library.starts_with(release + ".")) {
    notes.emplace_back(fmt::format(
        "The kernel table is that of {0}, but the optimizers are those of ONNX Runtime {1}, which "
        "may leave other shape arithmetic. From 1.24 on, --ort-lib takes a release's own library.",
        release, library));
  }
  notes.insert(notes.end(), placed.notes.begin(), placed.notes.end());
  return notes;
}

}  // namespace

void load_library(const SessionConfig& config) {
  const std::filesystem::path ours = library_folder() / "libonnxruntime.so";
  runtime::load_onnxruntime(config.ort_library.empty() ? ours : config.ort_library, config.threads);
}

PlacedModel place_model(const graph::Model& model, const SessionConfig& config,
                        runtime::Purpose purpose, const Progress& progress) {
  load_library(config);
  progress("placing the nodes");
  const placement::Release& release = placement::Release::nearest(config.release);
  PlacedModel placed{.original = model,
                     .placement = runtime::place(model, config.level, release, purpose),
                     .ort_release = release.name(),
                     .ort_library = runtime::onnxruntime_version(),
                     .level = level_name(config.level)};
  placed.shapes = placement::infer_placed_shapes(placed.placement.graph(), model.graph());
  placed.optimized_away = find_optimized_away(model, placed.placement, config.level);
  placed.notes = notes_on_placement(placed.placement, config.release);
  return placed;
}

std::string level_name(placement::Level level) {
  constexpr std::array kLevels{"none", "basic", "extended", "all"};
  return kLevels.at(static_cast<size_t>(level));
}

}  // namespace ortdiag::engines
