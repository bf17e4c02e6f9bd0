#include <fmt/format.h>

#include "checks.hpp"
#include "ortdiag/placement/predict.hpp"

namespace ortdiag::findings {
namespace {

void check_newer_release(const Evidence& evidence, Findings& findings) {
  const placement::Release* newest = nullptr;
  std::vector<NodeId> nodes;
  for (const NodeId id : fallbacks(evidence)) {
    const TypedOperation op = evidence.shapes.typed(evidence.graph().node(id));
    if (!placement::find_obstacle(op, *evidence.placement.release)) continue;
    const placement::Release* release =
        placement::first_release_to_take(op, *evidence.placement.release);
    if (!release) continue;
    nodes.push_back(id);
    if (!newest || release->number() > newest->number()) newest = release;
  }
  if (!newest) return;
  constexpr int kFirstForCuda13 = 27;
  const bool changes_cuda =
      evidence.placement.release->number() < kFirstForCuda13 && newest->number() >= kFirstForCuda13;
  add(findings, kNewerRelease, Severity::Info, names_of(evidence, nodes),
      fmt::format("ONNX Runtime {} runs {} on CUDA, which {} leaves to the CPU.", newest->name(),
                  count_op_types(evidence, nodes), evidence.placement.release->name()),
      fmt::format(
          "Upgrade, with no change to the model. `--ort {0}` shows that release's placement.{1}\n"
          "    pip install \"onnxruntime-gpu=={0}.*\"",
          newest->name(),
          changes_cuda ? " It is built for CUDA 13, which needs driver 580 or later." : ""));
}

}  // namespace

const Rule kNewerRelease{
    .about =
        {.code = "newer-release",
         .title = "A newer release runs this on CUDA",
         .finds = "Fallbacks that have a CUDA kernel in a later release than the one chosen with "
                  "`--ort`, and the first release that takes them all.",
         .matters = "Upgrading removes the fallback and leaves the model as it is.",
         .remedy =
             "Upgrade onnxruntime-gpu, minding which CUDA and cuDNN versions that release needs."},
    .needs = Needs::Edges,
    .check = check_newer_release,
    .explains_fallback = true};

}  // namespace ortdiag::findings
