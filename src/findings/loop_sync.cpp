// A download inside a loop makes the host wait for the GPU on every trip, so the two never work at once.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

struct LoopCopies {
  int64_t downloads = 0;
  int64_t trips = 0;
  std::vector<std::string> downloaded;
  double time = 0;
};

// An input whose first axis is as long as the loop, which suggests that it goes through the batch.
bool walks_the_batch(const Evidence& evidence, int64_t trips) {
  return std::ranges::any_of(evidence.inputs, [&](const Endpoint& input) {
    return input.tensor.shape.size() > 1 && input.tensor.shape[0] == trips;
  });
}

}  // namespace

void check_loop_sync(const Evidence& evidence, Findings& findings) {
  const graph::Graph& graph = evidence.graph();
  std::map<NodeId, LoopCopies> loops;
  for (size_t i = 0; i < evidence.survey.copies.size(); ++i) {
    const timeline::Copy& copy = evidence.survey.copies[i];
    if (!copy.node) continue;
    const graph::Node& maker = graph.node(*copy.node);
    const std::optional<NodeId> loop =
        maker.has_subgraphs() && !maker.op.is("If") ? copy.node : graph.enclosing_loop(*copy.node);
    if (!loop) continue;
    LoopCopies& found = loops[*loop];
    found.time += evidence.time.by_copy[i];
    if (copy.to_device) continue;
    found.downloads += copy.count;
    if (copy.tensor) found.downloaded.push_back(quoted(*copy.tensor));
  }
  for (NodeId id = 0; id < graph.nodes().size(); ++id) {
    const std::optional<NodeId> parent = graph.node(id).parent;
    if (parent && loops.contains(*parent))
      loops[*parent].trips = std::max(loops[*parent].trips, evidence.totals[id].calls);
  }

  for (const auto& [id, loop] : loops) {
    if (loop.downloads == 0 || loop.downloads < loop.trips) continue;
    const bool per_sample = walks_the_batch(evidence, loop.trips);
    findings.push_back(
        {"loop-sync", Severity::Warning, names_of(evidence, std::span(&id, 1)),
         fmt::format("{} {} waits for the GPU on each of its {} per run{}, to download {}. Its copies take {}, and the "
                     "GPU idles "
                     "while each trip is launched.",
                     graph.node(id).op.type, quoted(graph.node(id).name), counted(loop.trips, "trip"),
                     per_sample ? " (once per image or sample of the batch)" : "",
                     loop.downloaded.empty() ? "its condition" : listed(loop.downloaded, 3),
                     describe_cost(evidence, loop.time)),
         per_sample ? "Replace the loop (tf.map_fn, or a Python for) with operators on the whole batch before "
                      "exporting, or do that "
                      "step before the model."
                    : "Unroll the loop. Or give it a trip count, have its body return a constant as the condition, and "
                      "keep the rest of the body on the GPU.",
         loop.time, "copies inside a loop"});
  }
}

}  // namespace ortdiag::findings
