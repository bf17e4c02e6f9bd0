#include "place_notes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ortdiag/core/text.hpp"
#include "ortdiag/graph/outline.hpp"
#include "ortdiag/graph/shapes.hpp"

namespace ortdiag::runtime {

using placement::Release;

std::string note_on_versions(const graph::Model& model, const Release& release) {
  const auto standard = model.graph().opsets.find("");
  const int opset = standard == model.graph().opsets.end() ? 0 : standard->second;
  const int64_t ir_version = graph::ir_version(model);
  std::vector<std::string> excesses;
  if (opset > release.newest_opset())
    excesses.push_back(fmt::format("opset {} (it reads up to {})", opset, release.newest_opset()));
  if (ir_version > release.newest_ir_version())
    excesses.push_back(
        fmt::format("IR version {} (it reads up to {})", ir_version, release.newest_ir_version()));
  if (excesses.empty()) return "";

  const std::vector<std::string> names = Release::names();
  const auto first = std::ranges::find_if(names, [&](const std::string& name) {
    return opset <= Release::nearest(name).newest_opset() &&
           ir_version <= Release::nearest(name).newest_ir_version();
  });
  return fmt::format(
      "ONNX Runtime {} would refuse to load this model, for its {}. It is placed here as if it "
      "loaded. {}.",
      release.name(), listed(excesses),
      first == names.end()
          ? "Export it for an older version"
          : fmt::format("Use {} or later, or export it for an older version", *first));
}

std::string note_on_custom_ops(const placement::Placement& placed,
                               const std::unordered_map<std::string, DType>& guessed) {
  const std::vector<std::string> unknown = placed.unknown_operators();
  if (unknown.empty()) return "";
  if (placed.is_optimized_for_cpu()) {
    return "ONNX Runtime saved this model through optimized_model_filepath, with operators for the "
           "CPU's own layout that CUDA cannot run. Use the original model.";
  }
  std::vector<std::string> guesses;
  for (const auto& [tensor, dtype] : guessed)
    guesses.push_back(fmt::format("{} for '{}'", name(dtype), graph::user_name(tensor)));
  std::ranges::sort(guesses);
  return fmt::format(
      "ONNX Runtime needs a custom library for {}. That is taken to run on the CPU; with a CUDA "
      "kernel there would be no copies around it.{}",
      listed(unknown),
      guesses.empty() ? ""
                      : fmt::format(" Types that the model does not declare are guessed: {}.",
                                    listed(guesses, 3)));
}

std::string note_on_unfolded(const graph::Graph& placed, size_t most_folded_bytes) {
  const auto is_fixed = [&](const std::string& input) {
    return input.empty() || placed.constant(input);
  };
  std::optional<graph::Shapes> shapes;
  std::vector<std::string> names;
  for (const graph::Node& node : placed.nodes()) {
    // Quantized weights are never folded.
    if (node.inputs.empty() || node.op.type == "DequantizeLinear" ||
        !std::ranges::all_of(node.inputs, is_fixed))
      continue;
    if (!shapes) shapes = graph::infer_shapes(placed);
    const graph::Inferred& result = shapes->of(node.output());
    double bytes = bits(result.dtype) / 8.0;
    for (const int64_t length : result.fixed_shape().value_or(Shape()))
      bytes *= static_cast<double>(length);
    if (bytes > static_cast<double>(most_folded_bytes))
      names.push_back(fmt::format("{} '{}' ({})", node.op.type, graph::user_name(node.name),
                                  format_bytes(bytes)));
  }
  if (names.empty()) return "";
  return fmt::format(
      "Constants this large are shown as the nodes that make them: {}. ONNX Runtime may compute "
      "them once, while it opens the session, and hold them as weights.",
      listed(names, 3));
}

}  // namespace ortdiag::runtime
