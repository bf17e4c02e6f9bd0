#include <fmt/ranges.h>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

void check_placement_differs(const Evidence& evidence, Findings& findings) {
  const observation::PlacedModel& model = *evidence.seen.model;
  if (!model.differences || model.differences->empty()) return;
  std::vector<NodeId> to_cpu;
  std::vector<NodeId> to_cuda;
  for (const NodeId id : model.differences->moved) {
    std::vector<NodeId>& moved = evidence.placement.nodes[id].on_cuda() ? to_cuda : to_cpu;
    moved.push_back(id);
  }

  std::vector<std::string> sentences;
  std::vector<NodeId> named;
  for (const auto& [nodes, how] :
       {std::pair(to_cpu, "ran on the CPU in place of CUDA"),
        {to_cuda, "ran on CUDA in place of the CPU"},
        {model.differences->unexpected, "ran that the prediction lacks"}}) {
    if (!nodes.empty())
      sentences.push_back(fmt::format("{} {}.", count_op_types(evidence, nodes), how));
    named.insert(named.end(), nodes.begin(), nodes.end());
  }
  if (!model.differences->missing.empty())
    sentences.push_back(tallied(model.differences->missing) + " did not run.");
  std::erase_if(named,
                [&](NodeId id) { return placement::is_memcpy(evidence.graph().node(id).op); });

  add(findings, kPlacementDiffers, evidence.has_edges ? Severity::Info : Severity::Warning,
      names_of(evidence, named),
      fmt::format(
          "The profile differs from the placement predicted for ONNX Runtime {} at level {}{}. {}",
          evidence.placement.release->name(), model.level,
          evidence.has_edges ? ", though only in shape arithmetic" : "", fmt::join(sentences, " ")),
      "Give the model that was profiled, and the session's release and optimization level with "
      "`--ort` and `--level`.");
}

}  // namespace

const Rule kPlacementDiffers{
    .about = {.code = "placement-differs",
              .title = "A profile that does not match the model's placement",
              .finds = "An imported profile whose CPU nodes or Memcpy nodes are "
                       "not those predicted for the model given with it.",
              .matters = "The reasons and remedies come from the prediction, so "
                         "they may not fit the session that was profiled.",
              .remedy = "Give the model that was profiled, with that session's "
                        "release as `--ort` and its level as `--level`."},
    .needs = Needs::Copies,
    .check = check_placement_differs};

}  // namespace ortdiag::findings
