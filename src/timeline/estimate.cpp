// Replays a sized run on a described card: the host queues kernels, and the GPU works through
// them. docs/estimates.md gives the source of each constant.
#include "ortdiag/timeline/estimate.hpp"

#include <algorithm>
#include <utility>

namespace ortdiag::timeline {
namespace {

using placement::KernelUse;

// The host's time, in launches: for each node; for each call of cuBLAS, which picks its kernel
// anew; and for each kernel that cuDNN adds within a call.
constexpr double kNodeCost = 0.2;
constexpr double kCublasCost = 0.75;
constexpr double kInnerLaunchCost = 0.5;
constexpr double kReplayCost = 3;  // Of launching a whole CUDA graph.
// Microseconds.
constexpr double kShortestCopy = 2;
constexpr double kCopyLatency = 10;
// An upload this small is staged without waiting for the stream.
constexpr double kStagedUploadBytes = 64 * 1024;
// A desktop CPU. Only convolutions and matrix products keep all its cores and vector units busy.
constexpr double kCpuDispatch = 1;
constexpr double kCpuProductGflops = 100;
constexpr double kCpuOtherGflops = 1;
constexpr double kCpuGbps = 10;

double cpu_time(const Operation& op, const graph::Work& work) {
  const double gflops = op.is(Trait::Convolution) || op.is(Trait::MatrixProduct) ? kCpuProductGflops
                                                                                 : kCpuOtherGflops;
  return kCpuDispatch + std::max(work.flops / gflops, work.bytes / kCpuGbps) / 1e3;
}

double pageable_gbps(const Gpu& gpu) {
  if (gpu.pcie_generation <= 3) return 5.5;
  return gpu.pcie_generation <= 4 ? 11 : 20;
}

// In launches.
double host_cost(const Operation& op, const KernelUse& use, size_t kernels) {
  const auto launches = static_cast<double>(use.effort.launches);
  double cublas_calls = op.is(Trait::MatrixProduct) ? 1 : 0;
  if (op.is(Trait::Attention)) cublas_calls = std::min(launches - 1, 2.0);
  const double inner_launches = std::max(static_cast<double>(kernels) - launches, 0.0);
  return launches + static_cast<double>(use.effort.uploads) +
         std::max(cublas_calls, 0.0) * kCublasCost + inner_launches * kInnerLaunchCost;
}

// A step that stands for many iterations of a loop takes as long as all of them.
class Simulation {
 public:
  Simulation(const Gpu& gpu, bool is_replayed)
      : gpu_(gpu),
        launch_us_(is_replayed ? 0 : gpu.launch_us),
        host_(is_replayed ? kReplayCost * gpu.launch_us : 0) {}

  void cuda_node(Step step, const Operation& op, const StepSize& size, const KernelUse& use) {
    const double begin = host_;
    const auto repeats = static_cast<double>(size.repeats);
    const std::vector<double> kernels = kernel_times(gpu_, op, size, use);
    const double issuing = host_cost(op, use, kernels.size()) * launch_us_ * repeats;
    host_ += kNodeCost * launch_us_ * repeats;
    for (const double duration : kernels) {
      host_ += issuing / static_cast<double>(kernels.size());
      queue(backend::ActivityKind::Kernel, duration * repeats);
      launches_ += repeats;
      if (size.is_known && nanoseconds(duration) < kShortKernel) short_launches_ += repeats;
    }
    if (use.effort.waits > 0) {
      // Each wait is a round trip, in which neither side works.
      queue(backend::ActivityKind::Download,
            kCopyLatency * static_cast<double>(use.effort.waits) * repeats);
      host_ = stream_;
    }
    step.kind = StepKind::CudaNode;
    add(step, begin);
  }

  void cpu_node(const Step& step, double duration) {
    add(step, std::exchange(host_, host_ + duration));
  }

  void copy(const Step& step, bool to_device, const StepSize& size) {
    const double begin = host_;
    const auto repeats = static_cast<double>(size.repeats);
    host_ += (gpu_.launch_us + kCopyLatency / 2) * repeats;
    queue(to_device ? backend::ActivityKind::Upload : backend::ActivityKind::Download,
          (kShortestCopy + size.work.bytes / (pageable_gbps(gpu_) * 1e3)) * repeats);
    if (!to_device || size.work.bytes > kStagedUploadBytes)
      host_ = stream_ + kCopyLatency / 2 * repeats;
    add(step, begin);
  }

  void wait(const Step& step) { add(step, std::exchange(host_, std::max(host_, stream_))); }

  Estimate finish(size_t node_count, size_t copy_count) && {
    run_.end = nanoseconds(std::max(host_, stream_));
    Breakdown time = break_down(std::span(&run_, 1), node_count, copy_count, TimeBasis::Estimated);
    time.launches = launches_;
    time.short_launches = short_launches_;
    return {std::move(run_), std::move(time)};
  }

 private:
  static Nanoseconds nanoseconds(double microseconds) {
    constexpr double kLongest = 4e18;
    return static_cast<Nanoseconds>(std::min(microseconds * 1e3, kLongest));
  }

  void queue(backend::ActivityKind kind, double duration) {
    const double begin = std::max(stream_, host_);
    stream_ = begin + duration;
    run_.activities.push_back(
        {kind, "estimated", nanoseconds(begin), nanoseconds(stream_), run_.steps.size()});
  }

  void add(Step step, double begin) {
    step.begin = nanoseconds(begin);
    step.end = nanoseconds(host_);
    run_.steps.push_back(step);
  }

  const Gpu& gpu_;
  double launch_us_;  // For the launches of nodes.
  double host_;
  double stream_ = 0;
  double launches_ = 0;
  double short_launches_ = 0;
  Run run_;
};

bool is_saved(const Step& step, const SizedRun& sized_run, const RunStyle& style) {
  if (step.kind == StepKind::CpuNode) return style.is_replayed;
  if (step.kind != StepKind::Copy || !step.copy) return false;
  const Copy& copy = sized_run.copies[*step.copy];
  const bool is_io = copy.kind == CopyKind::Input || copy.kind == CopyKind::Output;
  return is_io && style.bound.contains(copy.tensor.value_or(""));
}

Estimate simulate(const graph::Graph& graph, const SizedRun& sized_run,
                  std::span<const placement::KernelUse> kernels,
                  std::span<const double> measured_us_by_node, const Gpu& gpu,
                  const RunStyle& style) {
  std::vector<double> calls(graph.nodes().size());
  for (const Step& step : sized_run.run.steps) {
    if (step.kind == StepKind::CpuNode && step.node) ++calls[*step.node];
  }
  Simulation simulation(gpu, style.is_replayed);
  for (size_t i = 0; i < sized_run.run.steps.size(); ++i) {
    const Step& step = sized_run.run.steps[i];
    const StepSize& size = sized_run.sizes[i];
    if (is_saved(step, sized_run, style)) continue;
    if (step.kind == StepKind::Wait) {
      simulation.wait(step);
    } else if (step.kind == StepKind::Copy && step.copy) {
      simulation.copy(step, sized_run.copies[*step.copy].to_device, size);
    } else if (step.kind == StepKind::CpuNode && step.node) {
      simulation.cpu_node(step, measured_us_by_node.empty()
                                    ? cpu_time(graph.node(*step.node).op, size.work) *
                                          static_cast<double>(size.repeats)
                                    : measured_us_by_node[*step.node] / calls[*step.node]);
    } else if (step.node) {
      // The provider's steps on behalf of control flow are not calls of it.
      const graph::Node& node = graph.node(*step.node);
      const bool is_call = !node.has_subgraphs() || step.seen_by_profiler;
      simulation.cuda_node(step, node.op, size, is_call ? kernels[*step.node] : KernelUse());
    }
  }
  return std::move(simulation).finish(graph.nodes().size(), sized_run.copies.size());
}

}  // namespace

Estimate estimate(const graph::Graph& graph, const SizedRun& sized_run,
                  std::span<const placement::KernelUse> kernels,
                  std::span<const double> measured_us_by_node, const Gpu& gpu) {
  return simulate(graph, sized_run, kernels, measured_us_by_node, gpu, {});
}

double estimate_styled(const graph::Graph& graph, const SizedRun& sized_run,
                       std::span<const placement::KernelUse> kernels, const Gpu& gpu,
                       const RunStyle& style) {
  return simulate(graph, sized_run, kernels, {}, gpu, style).time.total;
}

}  // namespace ortdiag::timeline
