// Rewrites a graph so that less of it falls back, for one release of ONNX Runtime on CUDA.
#pragma once
#include <functional>
#include <map>

#include "ortdiag/passes/pass.hpp"
#include "ortdiag/placement/predict.hpp"

namespace ortdiag::passes {

enum class GroupNormForm : uint8_t { Portable, Contrib, Standard };

// Of one run, at the sizes that the user gave or at the default ones.
struct Cost {
  double microseconds = 0;
  double peak_bytes = 0;
  bool is_whole = true;      // Otherwise the time leaves out nodes whose sizes are not known.
  double growing_bytes = 0;  // The part of the peak that grows with sizes that nobody gave.
};

// Two estimates within this share are no different, as in `compare`. A copy that goes is then a
// gain for certain.
constexpr double kEstimateNoise = 0.05;

// What the passes need of ONNX Runtime and of the estimate, which they do not depend on.
struct Services {
  // The outputs of a node on constant inputs, of which omitted ones are null. Empty if it fails.
  std::function<std::optional<std::vector<Tensor>>(const TypedOperation&,
                                                   std::span<const Tensor* const>)>
      evaluate;
  // Empty if the graph cannot be placed.
  std::function<std::optional<Cost>(const graph::Graph&)> estimate;
  // The largest value of each of the graph's outputs, which are float scalars, over some runs. Null
  // if nothing may run.
  std::function<std::vector<double>(const graph::Graph&)> run_for_maxima;
};

// One patch. A move to another opset is one change, with no node.
struct Change {
  const Pass* pass = nullptr;
  std::string node;

  auto operator<=>(const Change&) const = default;
};

struct Options {
  const placement::Release* release = &placement::Release::nearest();
  PassSet passes;
  GroupNormForm group_norm = GroupNormForm::Portable;
  Services services;
  graph::SizeAssumptions assumed;
  // If set, the passes first go as far as they can with only these, and then go on with `assumed`.
  std::optional<graph::SizeAssumptions> assumed_at_first;
  // Whether a change may take something for granted about the inputs' values.
  bool may_assume = true;
  bool for_cuda_graph = false;  // A replay launches nothing, so a copy goes whatever that costs.
  std::map<Change, std::string> left_out;  // With the reason.
  bool is_trial = false;  // Only what would change is wanted, so weights need not be converted.
  // Rewriting is deterministic, so stopping early gives any graph on the way.
  size_t most_changes = SIZE_MAX;
};

struct Applied {
  Change change;
  std::vector<std::string> nodes;  // Those that it replaced or freed from a copy.
  bool is_cuda_only = false;
  bool is_asked_for = false;
  std::string_view assumption;
};

struct Refusal {
  const Pass* pass = nullptr;
  std::string node;
  std::string why;
  bool is_for_time = false;  // The change would be made for a CUDA graph.
};

struct Result {
  graph::Graph graph;
  std::vector<Applied> applied;   // In order.
  std::vector<Refusal> refusals;  // What the passes say of the final graph.
  placement::Prediction placed_before;
  placement::Prediction placed;
  int64_t costly_cpu_nodes = 0;

  int64_t changes_by(const Pass& pass) const;
  int64_t cuda_only_changes() const;
  std::vector<Refusal> refusals_of(const Pass& pass) const;
};

// Runs the passes until none applies. The model that the graph was read from must outlive the
// result.
Result rewrite(const graph::Graph& graph, const Options& options);

// The nodes that each pass would replace, if it were given its flag.
using NodesByPass = std::map<const Pass*, std::set<std::string>>;
NodesByPass try_opt_in_passes(const graph::Graph& graph, const Options& options);

struct Outcome {
  const graph::Graph& before;
  const Options& options;
  const Result& result;
  const NodesByPass& offers;
};
Notes write_notes(const Outcome& outcome);

}  // namespace ortdiag::passes
