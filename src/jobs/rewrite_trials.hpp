#pragma once
#include "ortdiag/changes/change.hpp"
#include "ortdiag/jobs/profile.hpp"
#include "ortdiag/system/child_process.hpp"

namespace ortdiag::jobs {

// The trials of a larger model take longer than a report should. docs/diagnose.md states this.
constexpr size_t kMostNodesToTry = 8000;

// Rewrites the model with each set of flags that could apply, without its weights, and estimates
// the results as ONNX Runtime would place them. That goes on in child processes, beside the
// caller's work. A trial that fails or crashes gives no variant.
class RewriteTrials {
 public:
  RewriteTrials(const graph::Model& model, const ProfileOptions& options);

  // Waits for them.
  std::vector<changes::Variant> collect();

 private:
  std::vector<std::unique_ptr<system::ChildProcess>> children_;
};

// Of the model as the options place and size it, with inputs and outputs on the host.
changes::Costs place_and_estimate(const graph::Model& model, ProfileOptions options);

}  // namespace ortdiag::jobs
