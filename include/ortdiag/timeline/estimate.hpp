#pragma once
#include <set>
#include <span>

#include "ortdiag/placement/kernel_use.hpp"
#include "ortdiag/timeline/breakdown.hpp"
#include "ortdiag/timeline/gpus.hpp"

namespace ortdiag::timeline {

// Four in five published latencies lie between these multiples of their estimate.
constexpr double kLeastLikelyFactor = 0.7;
constexpr double kMostLikelyFactor = 1.6;

// The microseconds in which good kernels do that work, bound by the card's memory or arithmetic.
double roofline_time(const Gpu& gpu, const Operation& op, DType dtype, const graph::Work& work);

// The microseconds of each kernel of one call, those that cuDNN adds included.
std::vector<double> kernel_times(const Gpu& gpu, const Operation& op, const StepSize& size,
                                 const placement::KernelUse& use);

struct Estimate {
  Run run;
  Breakdown time;
};

// The sized run as it might go on that card. CPU nodes keep their measured times, unless that
// list is empty. Both lists are by NodeId.
Estimate estimate(const graph::Graph& graph, const SizedRun& sized_run,
                  std::span<const placement::KernelUse> kernels,
                  std::span<const double> measured_us_by_node, const Gpu& gpu);

// The microseconds of the same run with IOBinding, and perhaps as a CUDA graph.
struct RunStyle {
  std::set<std::string> bound;  // The inputs and outputs that stay on the GPU.
  bool is_replayed = false;
};
double estimate_styled(const graph::Graph& graph, const SizedRun& sized_run,
                       std::span<const placement::KernelUse> kernels, const Gpu& gpu,
                       const RunStyle& style);

}  // namespace ortdiag::timeline
