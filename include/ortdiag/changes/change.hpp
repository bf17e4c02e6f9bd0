// What a user can do to make a model faster. `diagnose` estimates such changes, and `tune` measures
// them.
#pragma once
#include <map>
#include <set>
#include <string>
#include <vector>

#include "ortdiag/findings/evidence.hpp"
#include "ortdiag/passes/passes.hpp"

namespace ortdiag::changes {

constexpr const char* kForCudaGraphFlag = "--for-cuda-graph";
constexpr const char* kCudaGraphOption = "enable_cuda_graph";

struct Change {
  bool rewrites = false;
  std::vector<std::string> rewrite_flags;
  std::string release;  // The one to upgrade to, if any.
  bool binds = false;   // A decoder's cache stays on the GPU, or else all inputs and outputs do.
  std::map<std::string, std::string> provider_options;

  bool replays() const { return provider_options.contains(kCudaGraphOption); }
  bool needs_code() const { return binds || !provider_options.empty(); }
  // By what share of its largest value an output may differ beyond rounding.
  double tolerance() const;
  // What it is made of: "rewrite", "fp16", "newer-release", "io-binding", "cuda-graph",
  // "prefer_nhwc=1".
  std::set<std::string> parts() const;
  // With those of `step` added. Its rewrite replaces this one's.
  Change with(const Change& step) const;

  bool operator==(const Change&) const = default;
};

// The passes and their settings, as `ortdiag rewrite` takes those flags.
passes::Options passes_for(const std::vector<std::string>& rewrite_flags);

// A run's estimated microseconds for one model, in each way that it can be run.
struct Costs {
  double plain = 0;
  std::optional<double> bound;
  std::optional<double> replayed;
  std::optional<double> bound_and_replayed;
  std::string binding_code;
  bool is_whole = true;  // Otherwise the times leave out nodes whose sizes only a run can tell.
};
// The evidence must be an estimate's, with inputs and outputs on the host.
Costs estimate_costs(const findings::Evidence& evidence);

// A rewritten model, or the same one on another release.
struct Variant {
  Change change;
  Costs costs;
};

struct Ranked {
  Change change;
  double microseconds = 0;
  std::string binding_code;
};

// A smaller gain is not worth a change, and within the error of both estimates and measurements.
constexpr double kLeastGain = 0.05;

// Best first: each change that gains on its own, and the best combinations. Every part of a
// combination gains too. The first variant is the model as it is.
std::vector<Ranked> rank(const std::vector<Variant>& variants);

}  // namespace ortdiag::changes
