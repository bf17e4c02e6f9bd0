#include "cuda_graph.hpp"

#include <fmt/format.h>

#include <unordered_set>

#include "ortdiag/core/text.hpp"
#include "ortdiag/findings/snippets.hpp"
#include "ortdiag/inputs/cache.hpp"

namespace ortdiag::findings {
namespace {

void check_cuda_graph(const Evidence& evidence, Findings& findings) {
  std::vector<std::string> parts;
  std::vector<NodeId> nodes;
  for (const CaptureObstacle& obstacle : capture_obstacles(evidence)) {
    parts.push_back(
        fmt::format("{} ({})", obstacle.what, count_op_types(evidence, obstacle.nodes)));
    for (const NodeId id : obstacle.nodes) {
      if (!placement::is_memcpy(evidence.graph().node(id).op)) nodes.push_back(id);
    }
  }
  if (parts.empty()) return;
  add(findings, kCudaGraphBlocked, Severity::Info, names_of(evidence, nodes),
      fmt::format("The model cannot be captured as a CUDA graph, because of {}.", listed(parts)),
      Remedy::optional(
          "This matters only if you want enable_cuda_graph. Remove those, or capture the rest as a "
          "model of its own."));
}

}  // namespace

std::vector<CaptureObstacle> capture_obstacles(const Evidence& evidence) {
  std::vector<CaptureObstacle> obstacles{{"its control flow"},
                                         {"its sizes that depend on the data"},
                                         {"its Memcpy nodes"},
                                         {"its work on the CPU", fallbacks(evidence)}};
  for (NodeId id = 0; id < evidence.placement.nodes.size(); ++id) {
    const graph::Node& node = evidence.graph().node(id);
    if (node.has_subgraphs()) obstacles[0].nodes.push_back(id);
    if (node.op.is(Trait::ReadsBack) && evidence.placement.nodes[id].on_cuda())
      obstacles[1].nodes.push_back(id);
    if (placement::is_memcpy(node.op)) obstacles[2].nodes.push_back(id);
  }
  // Work on the CPU causes the Memcpy nodes, so naming both would count one obstacle twice.
  if (!obstacles[2].nodes.empty()) obstacles.pop_back();
  std::erase_if(obstacles, [](const CaptureObstacle& obstacle) { return obstacle.nodes.empty(); });
  return obstacles;
}

bool can_replay(const Evidence& evidence) {
  if (!capture_obstacles(evidence).empty() || !inputs::find_cache(evidence.original).empty())
    return false;
  const graph::Graph& graph = evidence.graph();
  for (NodeId id = 0; id < graph.nodes().size(); ++id) {
    // A replay would draw the same numbers again, and cannot stop for the host.
    if (graph.node(id).op.is(Trait::Random) || evidence.kernels[id].effort.waits > 0) return false;
  }
  // A replay does not repeat what the host reads or writes.
  std::unordered_set<std::string_view> copied;
  for (const timeline::Copy& copy : evidence.sized_run.copies) {
    if (copy.tensor) copied.insert(*copy.tensor);
  }
  const auto is_on_gpu = [&](const std::string& tensor) {
    const bool is_unused = graph.uses(tensor).empty() && !graph.is_output(tensor);
    return is_unused || copied.contains(tensor);
  };
  return std::ranges::all_of(graph.inputs, is_on_gpu) &&
         std::ranges::all_of(graph.outputs, is_on_gpu);
}

const Rule kCudaGraphBlocked{
    .about =
        {.code = "cuda-graph-blocked",
         .title = "What blocks CUDA graph capture",
         .finds = "Control flow, Memcpy nodes, work on the CPU, and operators whose result's size "
                  "depends on the data. Shape arithmetic on the CPU is allowed. Never a warning.",
         .matters =
             "A CUDA graph replays all of a run's launches at once, which is the cure for a "
             "launch-bound model. ONNX Runtime refuses `enable_cuda_graph` for control flow or any "
             "Memcpy node. NonZero passes that check, but a replay cannot read its size back.",
         .remedy = "Remove them, or split the model and capture the clean part. Replay also needs "
                   "fixed shapes, and inputs and outputs bound to fixed addresses on the GPU.",
         .passes = {&passes::kHostScalars, &passes::kShapes, &passes::kBranches,
                    &passes::kBatchLoops, &passes::kSelect},
         .cues = {"cannot use the graph capture feature", "cannot use the cuda graph feature",
                  "operation not permitted when stream is capturing"}},
    .needs = Needs::Edges,
    .check = check_cuda_graph};

}  // namespace ortdiag::findings
