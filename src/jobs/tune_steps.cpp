#include "tune_steps.hpp"

#include <algorithm>

#include "ortdiag/graph/traits.hpp"

namespace ortdiag::jobs {
namespace {

std::vector<changes::Change> convolution_options(const findings::Evidence& evidence) {
  std::set<size_t> ranks;
  for (graph::NodeId id = 0; id < evidence.totals.size(); ++id) {
    if (evidence.graph().node(id).op.is(Trait::Convolution) &&
        evidence.placement.nodes[id].on_cuda())
      ranks.insert(evidence.totals[id].output.shape.size());
  }
  std::vector<changes::Change> steps;
  const auto add = [&](const char* key, const char* value) {
    steps.push_back({.provider_options = {{key, value}}});
  };
  // The wheels before it refuse that option, and then run the whole model on the CPU.
  constexpr int kFirstWithChannelsLast = 22;
  if (!ranks.empty() && evidence.placement.release->number() >= kFirstWithChannelsLast)
    add("prefer_nhwc", "1");
  if (!ranks.empty()) add("cudnn_conv_algo_search", "HEURISTIC");
  if (ranks.contains(3)) add("cudnn_conv1d_pad_to_nc1d", "1");
  return steps;
}

}  // namespace

std::vector<changes::Change> steps_to_measure(const std::vector<changes::Variant>& variants,
                                              const findings::Evidence& evidence,
                                              bool takes_provider_options) {
  std::vector<changes::Variant> by_time = variants;
  std::ranges::stable_sort(by_time, {},
                           [](const changes::Variant& variant) { return variant.costs.plain; });
  std::vector<changes::Change> steps;
  // A rewrite that only a CUDA graph pays for cannot win without one, so the two are one step.
  std::vector<changes::Change> replayed;
  for (const auto& [change, costs] : by_time) {
    const bool is_for_graph =
        std::ranges::count(change.rewrite_flags, changes::kForCudaGraphFlag) > 0;
    if (change.rewrites && !is_for_graph) steps.push_back(change);
    if (is_for_graph && costs.replayed) replayed.push_back(change);
  }
  if (takes_provider_options)
    std::ranges::move(convolution_options(evidence), std::back_inserter(steps));
  if (variants[0].costs.bound) steps.push_back({.binds = true});
  if (!takes_provider_options) return steps;

  const auto can_replay = [](const changes::Variant& variant) {
    return variant.costs.replayed.has_value();
  };
  if (std::ranges::count_if(variants, can_replay) > std::ssize(replayed))
    replayed.insert(replayed.begin(), changes::Change());
  for (const changes::Change& change : replayed)
    steps.push_back(
        change.with({.binds = true, .provider_options = {{changes::kCudaGraphOption, "1"}}}));
  return steps;
}

}  // namespace ortdiag::jobs
