#include <fmt/format.h>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

void check_saved_memcpy(const Evidence& evidence, Findings& findings) {
  // Without the model's file there is only the placed graph, whose Memcpy nodes are not saved ones.
  if (!evidence.seen.model->original) return;
  std::vector<std::string> names;
  for (const graph::Node& node : evidence.original.nodes()) {
    if (placement::is_memcpy(node.op)) names.push_back(graph::user_name(node.name));
  }
  if (names.empty()) return;
  add(findings, kSavedMemcpy, Severity::Warning, names,
      fmt::format("The file itself holds {}, as one that a CUDA session saved through "
                  "optimized_model_filepath does. They "
                  "fix that session's placement, and a session without CUDA cannot load them.",
                  counted(std::ssize(names), "Memcpy node")),
      "Use the model from before it was saved. To keep an optimized copy, save it from a CPU "
      "session at ORT_ENABLE_BASIC.");
}

}  // namespace

const Rule kSavedMemcpy{
    .about = {.code = "saved-memcpy",
              .title = "Memcpy nodes that are saved in the file",
              .finds =
                  "MemcpyToHost and MemcpyFromHost nodes in the model itself. Always a warning.",
              .matters = "`optimized_model_filepath` writes the graph after placement. Its copies "
                         "stay, even on a release that no longer needs them, and they hold the "
                         "nodes between them on the CPU.",
              .remedy = "Go back to the original model, or save the optimized one from a CPU "
                        "session at the basic level.",
              .passes = {&passes::kNoOps},
              .cues = {"failed to find kernel for memcpy",
                       "could not find an implementation for memcpytohost",
                       "could not find an implementation for memcpyfromhost"}},
    .needs = Needs::Edges,
    .check = check_saved_memcpy};

}  // namespace ortdiag::findings
