#include <fmt/ranges.h>

#include <algorithm>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

constexpr size_t kFirstSpatialAxis = 2;
constexpr int kFirstToKeepEight = 32;

std::vector<std::string> input_lengths(const Evidence& evidence, NodeId id) {
  std::vector<std::string> lengths;
  for (const graph::Expr& length : *evidence.shapes.of(evidence.graph().node(id).input(0)).shape)
    lengths.push_back(graph::user_name(length.text()));
  return lengths;
}

// For each node, whether it comes after a Range whose length the GPU computes, as with the
// durations of a speech model.
std::vector<bool> sized_by_data(const Evidence& evidence) {
  const graph::Graph& graph = evidence.graph();
  std::vector<bool> follows(graph.nodes().size());
  for (NodeId id = 0; id < follows.size(); ++id) {
    const graph::Node& node = graph.node(id);
    follows[id] = std::ranges::any_of(node.inputs, [&](const std::string& input) {
      const std::optional<NodeId> producer = graph.producer(input);
      return producer && (follows[*producer] ||
                          (node.op.is("Range") && graph.node(*producer).op.is("MemcpyToHost")));
    });
  }
  return follows;
}

// How a release reuses its plans.
enum class Plans : uint8_t { BenchmarksEachShape, KeepsLast, KeepsEight };

// A profile without its model names no release.
int release_number(const Evidence& evidence) {
  const placement::Release* release = evidence.placement.release;
  return (release ? *release : placement::Release::nearest()).number();
}

Plans plans_of(const Evidence& evidence, std::span<const NodeId> nodes) {
  constexpr int kFirstToKeepOne = 20;
  const int release = release_number(evidence);
  if (release < kFirstToKeepOne) return Plans::BenchmarksEachShape;
  const auto is_transposed = [&](NodeId id) {
    return evidence.graph().node(id).op.type == "ConvTranspose";
  };
  return release < kFirstToKeepEight || std::ranges::any_of(nodes, is_transposed)
             ? Plans::KeepsLast
             : Plans::KeepsEight;
}

const char* plans_in_words(Plans plans) {
  if (plans == Plans::BenchmarksEachShape)
    return "cuDNN benchmarks each of them again for every shape that it has not seen.";
  if (plans == Plans::KeepsEight)
    return "Each Conv keeps its plans for 8 shapes, and cuDNN plans again for any other.";
  return "cuDNN plans each of them again whenever a run's shape differs from the last run's.";
}

std::string replanning_remedy(const Evidence& evidence, std::span<const NodeId> nodes,
                              const std::string& first_step) {
  const Plans plans = plans_of(evidence, nodes);
  if (plans == Plans::KeepsEight) return first_step + " With 8 or fewer, each is planned once.";
  if (plans == Plans::BenchmarksEachShape) {
    return first_step + R"( Warm up on each size, or skip the benchmark:
    cuda_options = {"cudnn_conv_algo_search": "HEURISTIC"}
    session = ort.InferenceSession(path, providers=[("CUDAExecutionProvider", cuda_options)]))";
  }
  const auto is_plain = [&](NodeId id) { return evidence.graph().node(id).op.type == "Conv"; };
  return first_step + " Keep a session for each size, or group requests by size." +
         (std::ranges::any_of(nodes, is_plain) && release_number(evidence) < kFirstToKeepEight
              ? " Release 1.32 keeps 8 shapes for each Conv."
              : "") +
         " Do not set cudnn_conv_algo_search to DEFAULT, which picks slow fallbacks.";
}

void report_measured(const Evidence& evidence, Findings& findings,
                     const observation::Replanning& replanning) {
  const std::vector<NodeId> nodes =
      select_nodes(evidence, [](const graph::Node& node, const placement::PlacedNode& placed) {
        return placed.on_cuda() && node.op.is(Trait::Convolution);
      });
  add(findings, kCudnnReplanning, Severity::Warning, names_of(evidence, nodes),
      fmt::format("In {} of {} the convolutions' sizes changed and they took over twice their "
                  "usual time, as when cuDNN plans them again. That "
                  "added about {} to each of those runs (measured).",
                  replanning.changes, counted(replanning.runs, "run"),
                  format_time(replanning.per_change)),
      replanning_remedy(evidence, nodes, "Pad the inputs to a few fixed sizes."),
      replanning.per_counted_run, "planning convolutions again");
}

void check_cudnn_replanning(const Evidence& evidence, Findings& findings) {
  if (evidence.seen.replanning)
    return report_measured(evidence, findings, *evidence.seen.replanning);
  const std::vector<NodeId> nodes =
      select_nodes(evidence, [&](const graph::Node& node, const placement::PlacedNode& placed) {
        return placed.on_cuda() && node.op.is(Trait::Convolution) &&
               varies(evidence, node.input(0), kFirstSpatialAxis);
      });
  if (nodes.empty()) return;
  const std::vector<bool> follows_data = sized_by_data(evidence);
  const int64_t by_data = std::ranges::count_if(nodes, [&](NodeId id) {
    const graph::Inferred& input = evidence.shapes.of(evidence.graph().node(id).input(0));
    return follows_data[id] && input.shape->back().needs_a_run();
  });
  const std::string message = fmt::format(
      "The size of the input varies for {}{}. {} No figure here includes that.",
      counted(std::ssize(nodes), "convolution"),
      by_data > 0 ? fmt::format(", and for {} of them the model computes it from the data", by_data)
                  : fmt::format(" (the first takes [{}])",
                                fmt::join(input_lengths(evidence, nodes[0]), ", ")),
      plans_in_words(plans_of(evidence, nodes)));
  const char* first_step = by_data > 0 ? "Round the computed length up to a few fixed ones before "
                                         "those layers, and crop the result."
                                       : "If your sizes vary, pad them to a few fixed ones.";
  add(findings, kCudnnReplanning, by_data > 0 ? Severity::Warning : Severity::Info,
      names_of(evidence, nodes), message, replanning_remedy(evidence, nodes, first_step));
}

}  // namespace

const Rule kCudnnReplanning{
    .about =
        {.code = "cudnn-replanning",
         .title = "cuDNN plans again when a shape changes",
         .finds = "Convolutions on CUDA whose height, width or length is dynamic or depends on the "
                  "data. "
                  "It costs nothing while the sizes repeat, so it is a warning only if the model "
                  "computes a length from the data, or an imported profile shows the cost.",
         .matters =
             "Planning can take longer than the convolution. From release 1.20 to 1.31, only the "
             "last shape's plan is kept, so alternating sizes pay on every run; a changing "
             "batch does the same. 1.32 keeps 8 for a Conv. A benchmark at one shape never shows "
             "it.",
         .remedy = "Pad the inputs to a few sizes, and give each size its own session or its own "
                   "stretch of requests."},
    .needs = Needs::Copies,
    .check = check_cudnn_replanning};

}  // namespace ortdiag::findings
