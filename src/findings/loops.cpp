#include "loops.hpp"

#include <algorithm>
#include <map>

#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {

std::vector<LoopCopies> loops_with_copies(const Evidence& evidence, bool that_wait) {
  const graph::Graph& graph = evidence.graph();
  std::map<NodeId, LoopCopies> loops;
  for (size_t i = 0; i < evidence.sized_run.copies.size(); ++i) {
    const timeline::Copy& copy = evidence.sized_run.copies[i];
    const std::optional<NodeId> id = timeline::repeating_loop(graph, copy);
    if (!id || copy.count == 0 || timeline::is_kernel_argument(graph, copy)) continue;
    loops.try_emplace(*id, LoopCopies{*id});
    LoopCopies& loop = loops.at(*id);
    loop.time += evidence.time.by_copy[i];
    loop.is_whole = loop.is_whole && is_sized(evidence, copy);
    if (!loop.fallback && copy.kind == timeline::CopyKind::Internal)
      loop.fallback = evidence.causes.fallback_behind(*copy.node);
    if (!copy.to_device) loop.downloads += copy.count;
    std::vector<std::string>& names = copy.to_device ? loop.uploaded : loop.downloaded;
    if (copy.tensor) names.push_back(quoted(*copy.tensor));
    if (timeline::is_read_back(graph, copy))
      names.push_back("the size of " + node_label(evidence, *copy.node));
  }
  for (NodeId id = 0; id < graph.nodes().size(); ++id) {
    const std::optional<NodeId> parent = graph.node(id).parent;
    if (parent && loops.contains(*parent))
      loops[*parent].iterations = std::max(loops[*parent].iterations, evidence.totals[id].calls);
  }
  std::vector<LoopCopies> chosen;
  for (auto& [id, loop] : loops) {
    if (loop.waits_on_every_iteration() == that_wait) chosen.push_back(std::move(loop));
  }
  std::ranges::stable_sort(chosen, std::greater(), &LoopCopies::time);
  return chosen;
}

std::pair<std::vector<NodeId>, double> add_up(std::span<const LoopCopies> loops) {
  std::vector<NodeId> nodes;
  double time = 0;
  for (const LoopCopies& loop : loops) {
    nodes.push_back(loop.loop);
    time += loop.time;
  }
  return {nodes, time};
}

std::string iterations_in_words(const Evidence& evidence, const LoopCopies& loop) {
  const bool is_guessed = std::ranges::binary_search(evidence.sized_run.guessed, loop.loop);
  if (is_guessed && loop.iterations <= 1) return "iterations";
  return counted(loop.iterations, "iteration") + (is_guessed ? " or fewer per run" : " per run");
}

}  // namespace ortdiag::findings
