#include <fmt/format.h>

#include <map>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

struct FailingNodes {
  placement::BrokenLimit limit;
  std::vector<NodeId> nodes;
};

void check_cuda_kernel_fails(const Evidence& evidence, Findings& findings) {
  const graph::Matcher model{evidence.graph(), evidence.sized};
  std::map<std::string, FailingNodes> by_cause;
  for (NodeId id = 0; id < evidence.placement.nodes.size(); ++id) {
    const placement::PlacedNode& placed = evidence.placement.nodes[id];
    // A node that has a provider has run on ONNX Runtime itself.
    if (!placed.on_cuda() || !placed.provider.empty()) continue;
    const auto limit =
        placement::find_broken_limit(model, model.graph.node(id), *evidence.placement.release);
    if (!limit) continue;
    by_cause.try_emplace(limit->what, *limit);
    by_cause.at(limit->what).nodes.push_back(id);
  }
  for (const auto& [what, failing] : by_cause) {
    std::string remedy = failing.limit.remedy;
    if (const placement::Release* later = failing.limit.mended_in)
      remedy = fmt::format("Upgrade to ONNX Runtime {} or later. Or: {}", later->name(), remedy);
    add(findings, kCudaKernelFails, Severity::Error, names_of(evidence, failing.nodes),
        fmt::format("{} will be placed on CUDA and then fail: the CUDA kernel {}.",
                    count_op_types(evidence, failing.nodes), what),
        remedy);
  }
}

}  // namespace

const Rule kCudaKernelFails{
    .about = {.code = "cuda-kernel-fails",
              .title = "A node that is placed on CUDA and cannot run there",
              .finds =
                  "Nodes outside their kernel's limits in the chosen release: more than 8 axes, a "
                  "batch over 65,535 in attention or pooling, quantization by blocks, a zero point "
                  "for each column, training mode, a batch-first recurrent layer, some inputs and "
                  "outputs of attention, and GroupNorm's layout and group sizes. Always an error.",
              .matters = "ONNX Runtime checks these limits only when it creates or runs the "
                         "kernel, too late to fall back to the CPU. "
                         "The same model often runs on the CPU provider.",
              .remedy = "The finding names the limit, a way around it, and the release that lifts "
                        "it, if one does.",
              .cues = {"attention_bias is not supported", "tarray size must be within",
                       "invalid configuration argument", "unsupported quantization type",
                       "zero point must be a scalar", "training mode does not support",
                       "batchwise recurrent operations", "groupnorm in cuda does not support",
                       "only the channels_last layout", "output modes are supported",
                       "not implemented for scatternd"}},
    .needs = Needs::Edges,
    .check = check_cuda_kernel_fails};

}  // namespace ortdiag::findings
