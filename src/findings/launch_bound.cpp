#include <fmt/format.h>

#include <algorithm>

#include "cuda_graph.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/findings/snippets.hpp"
#include "ortdiag/inputs/cache.hpp"
#include "ortdiag/inputs/input_sizes.hpp"

namespace ortdiag::findings {
namespace {

std::string advice_on_cuda_graph(const Evidence& evidence) {
  const std::vector<CaptureObstacle> obstacles = capture_obstacles(evidence);
  std::string obstacle = obstacles.empty() ? "" : obstacles[0].what;
  if (!inputs::find_cache(evidence.original).empty()) obstacle = "its growing cache";
  if (!obstacle.empty())
    return fmt::format(
        "A CUDA graph would remove the launch cost, but this model cannot be captured because of "
        "{}.",
        obstacle);
  return "Or replay the launches as a CUDA graph, which needs fixed shapes and addresses:\n" +
         session_code("path", {{"enable_cuda_graph", "1"}}) + "\n" + replay_code(false);
}

void check_launch_bound(const Evidence& evidence, Findings& findings) {
  if (evidence.seen.timing && evidence.seen.timing->uses_cuda_graph) return;
  const timeline::Breakdown& time = evidence.time;
  // Tracing slows launches, so the idle time that counts is what the untraced latency leaves.
  const double idle = std::clamp(evidence.latency_us - (time.total - time.idle), 0.0, time.idle);
  constexpr double kFewestLaunches = 10;
  if (time.launches < kFewestLaunches || time.short_launches < time.launches / 2 ||
      time.idle < 0.02 * users_time(evidence) || is_incomplete(evidence))
    return;

  // Nearly every small model is launch-bound at a batch of one, so an estimate alone must show much
  // to warn.
  constexpr double kLeastEstimatedIdle = 1000;
  const Severity severity = evidence.is_measured || idle >= kLeastEstimatedIdle
                                ? severity_by_cost(evidence, idle)
                                : Severity::Info;
  add(findings, kLaunchBound, severity, {},
      fmt::format("The work per launch is too small: {:.0f} of {:.0f} launches run for under {}, "
                  "about what it costs to issue them. The GPU idles for {}.",
                  time.short_launches, time.launches, format_time(timeline::kShortKernel / 1e3),
                  cost_in_words(evidence, idle)),
      std::string(
          inputs::has_open_dim(evidence.original, "batch")
              ? "Give each run more work; `--dim batch=1,8,32` shows where the GPU fills up. "
              : "Give each run more work: export the model with a batch axis. ") +
          advice_on_cuda_graph(evidence),
      idle, "an idle GPU between small launches");
}

}  // namespace

const Rule kLaunchBound{
    .about =
        {.code = "launch-bound",
         .title = "Too little work for each launch",
         .finds =
             "A run in which at least half of the launches take under 10 us, and the GPU idles for "
             "2% of the time or more. An estimate is a warning only from 1 ms of idle time on.",
         .matters = "The host needs some microseconds to issue each kernel. If kernels are shorter "
                    "than that, the GPU waits for the host, and a faster card changes nothing.",
         .remedy = "Use a larger batch, or replay the launches as a CUDA graph with the provider "
                   "option `enable_cuda_graph`."},
    .needs = Needs::GpuTimes,
    .check = check_launch_bound};

}  // namespace ortdiag::findings
