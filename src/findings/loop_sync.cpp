#include <fmt/format.h>

#include <algorithm>

#include "loops.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

// Whether an iteration computes with the result of the one before.
bool is_recurrence(const Evidence& evidence, NodeId loop) {
  const graph::Graph& graph = evidence.graph();
  const auto computes = [&](const graph::Use& use) {
    const Operation& op = graph.node(use.node).op;
    return !op.is("Concat") && !op.is("Identity") && !op.is(Trait::Scatters) && !op.is("Shape");
  };
  const graph::Node& node = graph.node(loop);
  const std::vector<std::string>& inputs = node.subgraphs.at(0).inputs;
  const size_t carried =
      inputs.size() - std::min<size_t>(node.op.integer("num_scan_inputs"), inputs.size());
  return std::ranges::any_of(std::span(inputs).first(carried), [&](const std::string& input) {
    const graph::Inferred& value = evidence.shapes.of(input);
    return value.is_plain_tensor() && is_floating(value.dtype) &&
           std::ranges::any_of(graph.uses(input), computes);
  });
}

// An input whose first axis is as long as the loop, which suggests that it goes through the batch.
bool walks_the_batch(const Evidence& evidence, const LoopCopies& loop) {
  const auto known = evidence.shapes.trip_counts.find(loop.loop);
  const bool is_from_a_shape = known != evidence.shapes.trip_counts.end() &&
                               known->second.most.is_known() && !known->second.most.constant();
  if (is_recurrence(evidence, loop.loop)) return false;
  return (loop.iterations > 1 || is_from_a_shape) &&
         std::ranges::any_of(evidence.seen.inputs, [&](const observation::Input& input) {
           return input.shape.size() > 1 && input.shape[0] == loop.iterations;
         });
}

bool builds_sequence(const Evidence& evidence, NodeId loop) {
  const graph::Graph& graph = evidence.graph();
  const auto body = std::span(graph.nodes()).first(graph.end_of(loop)).subspan(loop);
  return std::ranges::any_of(body,
                             [](const graph::Node& node) { return node.op.is("SequenceInsert"); });
}

constexpr const char* kSequenceRemedy =
    "Replace the loop with operators on the whole tensor: repeat_interleave by a constant is "
    "Unsqueeze, Expand and Reshape. "
    "Or at least collect the results as a scan output, since each SequenceInsert copies the whole "
    "sequence.";

std::string remedy_for(const Evidence& evidence, const LoopCopies& loop, bool per_sample) {
  if (per_sample)
    return "Replace the loop (tf.map_fn, or a Python for) with operators on the whole batch before "
           "exporting, or do that step before the model.";
  return (loop.fallback
              ? fmt::format("First bring {} onto the GPU. ", node_label(evidence, *loop.fallback))
              : "") +
         (builds_sequence(evidence, loop.loop)
              ? kSequenceRemedy
              : "Unroll the loop, or replace it with operators on the whole tensor.");
}

void report_downloads(const Evidence& evidence, Findings& findings,
                      const std::vector<LoopCopies>& loops) {
  if (loops.empty()) return;
  const auto [nodes, cost] = add_up(loops);
  const LoopCopies& worst = loops.front();
  const bool per_sample = walks_the_batch(evidence, worst);
  const char* unnamed = evidence.has_edges ? "its condition" : "a value";
  add(findings, kLoopSync, Severity::Warning, names_of(evidence, nodes),
      fmt::format("{} waits for the GPU on each of its {}{}, to download {}. {} copies take {}, "
                  "and the GPU idles while each iteration is launched.{}",
                  node_label(evidence, worst.loop), iterations_in_words(evidence, worst),
                  per_sample ? " (once per image or sample of the batch)" : "",
                  worst.downloaded.empty() ? unnamed : list_some(worst.downloaded),
                  loops.size() == 1 ? "Its"
                                    : fmt::format("With {} alike, the",
                                                  counted(std::ssize(loops) - 1, "more loop")),
                  cost_in_words(evidence, cost, std::ranges::all_of(loops, &LoopCopies::is_whole)),
                  caveat_on_downloads(evidence)),
      remedy_for(evidence, worst, per_sample), cost, "copies inside a loop");
}

// ONNX Runtime waits after every iteration of a Loop, even if the condition is on the host already.
void report_plain_waits(const Evidence& evidence, Findings& findings,
                        const std::vector<LoopCopies>& reported) {
  const graph::Graph& graph = evidence.graph();
  std::vector<NodeId> nodes;
  std::optional<LoopCopies> longest;
  for (NodeId id = 0; id + 1 < evidence.kernels.size(); ++id) {
    if (!graph.node(id).op.is("Loop") || evidence.kernels[id].effort.waits == 0) continue;
    const LoopCopies loop{.loop = id, .iterations = evidence.totals[id + 1].calls};
    const bool repeats =
        loop.iterations > 1 || std::ranges::binary_search(evidence.sized_run.guessed, id);
    if (!repeats || std::ranges::count(reported, id, &LoopCopies::loop) > 0) continue;
    nodes.push_back(id);
    if (!longest || loop.iterations > longest->iterations) longest = loop;
  }
  if (!longest) return;
  // A measured wait shows as the GPU's idle time, which belongs to no node.
  const double cost = time_of(evidence, nodes);
  constexpr int64_t kManyIterations = 100;
  add(findings, kLoopSync,
      longest->iterations >= kManyIterations ? Severity::Warning : severity_by_cost(evidence, cost),
      names_of(evidence, nodes),
      fmt::format("{} waits for the GPU after each of its {}, as every Loop does, so the GPU idles "
                  "while the next iteration is launched.{}",
                  node_label(evidence, longest->loop), iterations_in_words(evidence, *longest),
                  evidence.is_measured
                      ? ""
                      : fmt::format(" The waits take {}.", cost_in_words(evidence, cost))),
      remedy_for(evidence, *longest, walks_the_batch(evidence, *longest)),
      evidence.is_measured ? std::nullopt : std::optional(cost),
      evidence.is_measured ? "" : "waits inside a loop");
}

void check_loop_sync(const Evidence& evidence, Findings& findings) {
  const std::vector<LoopCopies> downloading = loops_with_copies(evidence, true);
  report_downloads(evidence, findings, downloading);
  report_plain_waits(evidence, findings, downloading);
}

}  // namespace

const Rule kLoopSync{
    .about =
        {.code = "loop-sync",
         .title = "A loop that waits for the GPU on every iteration",
         .finds =
             "A Loop with work on the GPU, since ONNX Runtime waits after each iteration, and a "
             "Scan with a download in each iteration. "
             "A warning if each iteration downloads something, if there are 100 iterations, or if "
             "the "
             "waits take a tenth of the run.",
         .matters = "The host cannot launch the next iteration until the GPU has finished this "
                    "one, so the "
                    "two never work at once. No Memcpy node shows it.",
         .remedy = "Work on the whole batch in place of looping over it, or unroll a short loop.",
         .passes = {&passes::kBatchLoops, &passes::kSequences, &passes::kBranches,
                    &passes::kRepeatLoops, &passes::kUnroll}},
    .needs = Needs::Copies,
    .check = check_loop_sync};

}  // namespace ortdiag::findings
