#include "notes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ortdiag/core/text.hpp"
#include "ortdiag/inputs/inputs.hpp"

namespace ortdiag::report {
namespace {

std::string type_and_name(const graph::Node& node) {
  return fmt::format("{} '{}'", node.op.type, graph::user_name(node.name));
}

std::optional<std::string> note_on_unknown_sizes(const Report& report,
                                                 const findings::Evidence& evidence) {
  const auto is_unsized = [](const timeline::NodeTotals& node) { return !node.is_work_known; };
  const auto first = std::ranges::find_if(evidence.totals, is_unsized);
  if (first == evidence.totals.end()) return std::nullopt;
  const auto unsized = std::ranges::count_if(
      report.nodes, [](const Node& node) { return node.calls > 0 && !node.time.estimated; });
  const std::string left_out =
      fmt::format("the estimate counts only the overhead of {}", counted(unsized, "node"));
  if (const auto input = std::ranges::find(report.inputs, false, &Input::is_shape_known);
      input != report.inputs.end()) {
    return fmt::format("Input '{}' has no declared shape, so {}. Give one with --shape.",
                       input->name, left_out);
  }
  return fmt::format(
      "From {} on, sizes are known only in a run, so {}. `ortdiag profile` gives the rest.",
      type_and_name(evidence.graph().node(first - evidence.totals.begin())), left_out);
}

std::optional<std::string> note_on_guesses(const findings::Evidence& evidence) {
  std::vector<std::string> guesses;
  for (const graph::NodeId id : evidence.sized_run.guessed) {
    const graph::Node& node = evidence.graph().node(id);
    const int64_t iterations = evidence.graph().end_of(id) > id + 1 && evidence.totals[id].calls > 0
                                   ? evidence.totals[id + 1].calls / evidence.totals[id].calls
                                   : 1;
    guesses.push_back(fmt::format(
        "{} of {}", node.op.is("If") ? "the larger branch" : counted(iterations, "iteration"),
        type_and_name(node)));
  }
  if (guesses.empty()) return std::nullopt;
  return fmt::format("The data steers the control flow. The estimate assumes {}.",
                     listed(guesses, 2));
}

}  // namespace

Notes notes_on_sizes(const Report& report, const findings::Evidence& evidence) {
  Notes notes;
  if (!report.defaulted_dims.empty()) {
    notes.emplace_back(
        fmt::format("Dynamic axes took defaults: {}. Set yours with --dim or --shape.",
                    inputs::format_dims(report.defaulted_dims)));
  }
  for (auto note : {note_on_unknown_sizes(report, evidence), note_on_guesses(evidence)}) {
    if (note) notes.emplace_back(std::move(*note));
  }
  return notes;
}

}  // namespace ortdiag::report
