#include <fmt/format.h>

#include <algorithm>

#include "channels_last.hpp"
#include "checks.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/findings/snippets.hpp"

namespace ortdiag::findings {
namespace {

// cuDNN's kernels that convert between channels-first and channels-last.
double layout_conversion_time(const Evidence& evidence, std::span<const NodeId> nodes) {
  double total = 0;
  for (const NodeId id : nodes) {
    for (const auto& [kernel, time] : evidence.time.kernels_by_node[id]) {
      const auto mentions = [&name = kernel](const char* word) {
        return name.find(word) != std::string::npos;
      };
      if (mentions("nchwToNhwc") || mentions("nhwcToNchw") || mentions("convertTensor") ||
          mentions("tensorTransform"))
        total += time;
    }
  }
  return total;
}

Remedy convolution_remedy(const Evidence& evidence, bool in_float, bool has_instance_norm) {
  std::string text = in_float ? "Convert the model to float16, and leave" : "Leave";
  text += " the provider options cudnn_conv_algo_search and use_tf32 at their defaults.";
  // Without tensor cores for the type, channels last is no faster.
  const bool has_tensor_cores =
      !in_float || !evidence.seen.card || evidence.seen.card->tf32_tflops > 0;
  if (!has_tensor_cores || has_instance_norm || !channels_last_may_help(evidence)) return text;
  return text + " Then time it with channels last, the tensor cores' own layout:\n" +
         session_code("path", {{"prefer_nhwc", "1"}});
}

void check_convolution_bound(const Evidence& evidence, Findings& findings) {
  std::vector<NodeId> nodes;
  double flops = 0;
  size_t rank = 0;
  bool in_float = false;
  bool has_instance_norm = false;
  for (NodeId id = 0; id < evidence.placement.nodes.size(); ++id) {
    const Operation& op = evidence.graph().node(id).op;
    has_instance_norm = has_instance_norm || op.is("InstanceNormalization");
    if (!op.is(Trait::Convolution) || !evidence.placement.nodes[id].on_cuda()) continue;
    const timeline::NodeTotals& totals = evidence.totals[id];
    nodes.push_back(id);
    flops += totals.work.flops;
    rank = std::max(rank, totals.output.shape.size());
    in_float = in_float || totals.output.dtype == DType::Float;
  }
  // Beside a larger cost, convolutions that are this heavy are still worth tuning.
  constexpr double kHeavyFlops = 1e11;
  const double cost = time_of(evidence, nodes);
  if (cost == 0 || (cost < 0.25 * users_time(evidence) && flops < kHeavyFlops) ||
      !are_sized(evidence, nodes))
    return;

  const std::string kind = rank == 5 ? "3-D convolutions" : "convolutions";
  std::string message =
      fmt::format("The {} ({}) take {}, for {}.", kind, count_op_types(evidence, nodes),
                  cost_in_words(evidence, cost), format_flops(flops));
  if (const double converting = layout_conversion_time(evidence, nodes); converting > 0) {
    message += fmt::format(" cuDNN spends {} of that converting to channels-last and back.",
                           format_share(converting, cost));
  }
  add(findings, kConvolutionBound, Severity::Info, names_of(evidence, nodes), message,
      convolution_remedy(evidence, in_float, has_instance_norm), cost, kind);
}

}  // namespace

const Rule kConvolutionBound{
    .about =
        {.code = "convolution-bound",
         .title = "The time goes to convolutions",
         .finds =
             "Convolutions on CUDA that take a quarter of the run, or 100 GFLOP. Never a warning: "
             "this is the model's real work.",
         .matters = "Their speed depends on cuDNN's choice of algorithm, on "
                    "the layout, since tensor cores want channels last, and on the precision.",
         .remedy = "Convert the model to float16, and leave `use_tf32` and "
                   "`cudnn_conv_algo_search` at their defaults. `prefer_nhwc` can gain more, but "
                   "only from release 1.22 on, and only for a model with no CPU node: it moves "
                   "shape arithmetic to the GPU and downloads the results."},
    .needs = Needs::GpuTimes,
    .check = check_convolution_bound};

}  // namespace ortdiag::findings
