#include <fmt/ranges.h>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

void check(const Evidence& evidence, Findings& findings) {
  constexpr size_t kFirstSpatialAxis = 2;
  const std::vector<NodeId> nodes =
      select_nodes(evidence, [&](const graph::Node& node, const placement::PlacedNode& placed) {
        return placed.on_cuda() && graph::is_convolution(node.op) && varies(evidence, node.input(0), kFirstSpatialAxis);
      });
  if (nodes.empty()) return;
  std::vector<std::string> lengths;
  for (const graph::Expr& length : *evidence.shapes.of(evidence.graph().node(nodes[0]).input(0)).shape)
    lengths.push_back(graph::user_name(length.text()));
  // Up to 1.19 the search is a benchmark, and its results are kept for every shape.
  constexpr int kFirstToKeepOnePlan = 20;
  const bool keeps_one_plan = evidence.placement.release->number() >= kFirstToKeepOnePlan;
  add(findings, kCudnnReplanning, Severity::Info, names_of(evidence, nodes),
      fmt::format("The size of the input varies for {} (the first takes [{}]). {} No figure here includes that.",
                  counted(std::ssize(nodes), "convolution"), fmt::join(lengths, ", "),
                  keeps_one_plan ? "cuDNN plans each of them again whenever a run's shape differs from the last run's."
                                 : "cuDNN benchmarks each of them again for every shape that it has not seen."),
      keeps_one_plan
          ? "If your sizes vary, pad them to a few fixed ones, and keep a session for each or group requests by size. "
            "Do not set cudnn_conv_algo_search to DEFAULT, which picks slow fallbacks."
          : "If your sizes vary, pad them to a few fixed ones and warm up on each, or skip the benchmark:\n"
            "    cuda_options = {\"cudnn_conv_algo_search\": \"HEURISTIC\"}\n"
            "    session = ort.InferenceSession(path, providers=[(\"CUDAExecutionProvider\", cuda_options)])");
}

}  // namespace

const Rule kCudnnReplanning{
    {.code = "cudnn-replanning",
     .title = "cuDNN plans again when a shape changes",
     .finds = "Convolutions on CUDA whose height, width or length is open or depends on the data. Never a warning, "
              "since it costs nothing while the sizes repeat.",
     .matters =
         "Planning can take longer than the convolution. From release 1.20 on, only the last shape's plan is kept, so "
         "alternating sizes pay on every run; a changing batch does the same. A benchmark at one shape never shows it.",
     .remedy = "Pad the inputs to a few sizes, and give each size its own session or its own stretch of requests."},
    check};

}  // namespace ortdiag::findings
