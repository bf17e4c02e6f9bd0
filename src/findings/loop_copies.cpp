#include <fmt/format.h>

#include <algorithm>

#include "loops.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

void check_loop_copies(const Evidence& evidence, Findings& findings) {
  std::vector<LoopCopies> loops = loops_with_copies(evidence, false);
  std::erase_if(loops, [](const LoopCopies& loop) { return loop.uploaded.empty(); });
  if (loops.empty()) return;
  const auto [nodes, cost] = add_up(loops);
  const LoopCopies& worst = loops.front();
  add(findings, kLoopCopies, severity_by_cost(evidence, cost), names_of(evidence, nodes),
      fmt::format("{} uploads {} on each of its {}. Such copies take {}.",
                  node_label(evidence, worst.loop), list_some(worst.uploaded),
                  iterations_in_words(evidence, worst),
                  cost_in_words(evidence, cost, std::ranges::all_of(loops, &LoopCopies::is_whole))),
      "Compute what does not change before the loop, on the GPU. Use the iteration's number only "
      "where "
      "the host reads it, as in a Slice, or carry a counter on the GPU.",
      cost, "uploads inside a loop");
}

}  // namespace

const Rule kLoopCopies{
    .about =
        {.code = "loop-copies",
         .title = "Uploads inside a loop",
         .finds = "A Loop or Scan that downloads nothing, but uploads something each time: "
                  "the iteration's number, its condition, or a host value from outside.",
         .matters = "ONNX Runtime brings a subgraph's inputs to their readers anew on every "
                    "iteration, even "
                    "those that never change.",
         .remedy =
             "Move such values to the GPU before the loop, or replace the loop with operators on "
             "the whole tensor.",
         .passes = {&passes::kBatchLoops}},
    .needs = Needs::Edges,
    .check = check_loop_copies};

}  // namespace ortdiag::findings
