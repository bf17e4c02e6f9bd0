// A few runs under ONNX Runtime's profiler and CUPTI, in a process of their own.
#pragma once
#include "../ort_profile/profile.hpp"
#include "own_runtime.hpp"

namespace ortdiag::engines {

// All that it takes to start a session.
struct SessionPlan {
  const OwnRuntime& runtime;
  const graph::Model& model;
  runner::SessionRequest request;
  runner::ProviderOptions options;
  const std::vector<inputs::Feed>& feeds;
  bool binds_on_device = false;

  std::unique_ptr<RunnerProcess> start() const {
    return runtime.start(options, request, feeds, binds_on_device);
  }
};

struct ProfiledRuns {
  // The first run plans, the second lays out memory, and the third pays for the tracer's start.
  static constexpr size_t kFirstSteady = 3;

  std::optional<graph::Model> saved;  // The optimized graph, unless it was too large to save.
  Profile profile;
  runner::TraceResult traced;
  std::string why_no_cupti;
};

// Throws RunnerLost with the place in the model where that is known, and Refusal.
ProfiledRuns make_profiled_runs(SessionPlan plan, const Schedule& schedule,
                                const Progress& progress);

}  // namespace ortdiag::engines
