// What an engine saw of a model. Nothing that reads this asks which engine it was.
#pragma once
#include <memory>

#include "ortdiag/graph/peak_memory.hpp"
#include "ortdiag/observation/latency.hpp"
#include "ortdiag/placement/placement.hpp"
#include "ortdiag/timeline/estimate.hpp"

namespace ortdiag::observation {

// How the nodes that ran differ from those that were predicted.
struct Differences {
  std::vector<graph::NodeId> moved;       // They ran on the other device.
  std::vector<graph::NodeId> unexpected;  // They were not predicted at all.
  std::vector<std::string> missing;       // The types of the main graph's nodes that did not run.
  int64_t predicted_nodes = 0;
  int64_t predicted_on_cuda = 0;

  bool empty() const { return moved.empty() && unexpected.empty() && missing.empty(); }
};

// Why the CUDA provider of the user's ONNX Runtime does not load, and what to do.
struct ProviderFailure {
  std::string reason;
  std::string remedy;
};

// A placed model, and what holds for it whatever its inputs.
struct PlacedModel {
  std::optional<graph::Model> original;  // A profile may come without it.
  placement::Placement placement;
  graph::Shapes shapes;  // Symbolic, for the placed graph.
  // Nodes that are on the CPU with the optimizers off, and gone with them on.
  std::vector<graph::Node> optimized_away;
  std::string ort_release;  // The one that the placement holds for.
  std::string ort_library;  // The version whose optimizers made the graph.
  std::string level;
  bool has_edges = true;  // Whether it is known which node feeds which.
  std::optional<Differences> differences;
  std::optional<ProviderFailure> provider_failure;
  Notes notes;
};

struct Input {
  std::string name;
  std::string dtype;
  Shape shape;
  std::string values;
  bool is_shape_known = true;
};

struct Source {
  std::string engine;  // Its name in the JSON report.
  timeline::TimeBasis basis = timeline::TimeBasis::Estimated;
  std::string method;  // It follows the word "measured", as "with ortdiag's kernels" does.
};

// The runs of a profile that had the same sizes.
struct ShapeGroup {
  // Of the input of the first convolution or matrix product in which the groups differ.
  std::string shape;
  int64_t runs = 0;
  double median = 0;
};

// Microseconds per run, as a profile's host saw them.
struct OutsideNodes {
  double before = 0;  // ONNX Runtime copies the inputs here.
  double after = 0;   // It waits for the GPU, and copies the outputs.
};

// What a profile shows of convolutions whose sizes changed from one run to the next.
struct Replanning {
  int64_t changes = 0;
  int64_t runs = 0;
  double per_change = 0;  // Microseconds, beyond what they take when the sizes repeat.
  double per_counted_run = 0;
};

struct Timing {
  Source source;
  std::optional<std::string> gpu;  // Empty if there was none, or if a profile does not name it.
  std::string libraries;
  std::optional<bool> io_on_host;
  Latency latency;
  bool cut_short = false;
  timeline::Split split;
  int traced_runs = 0;
  backend::TraceSource tracer = backend::TraceSource::None;
  uint64_t dropped_records = 0;
  std::optional<int64_t> allocations;  // Of GPU memory, in the timed runs.
  double launches = 0;
  // What is wrong with the trace. Only the latency is then measured, and the rest is estimated.
  std::optional<std::string> untrusted_trace;

  // Only of an imported profile.
  std::vector<ShapeGroup> shape_groups;  // If there are several. The most frequent comes first.
  std::optional<OutsideNodes> outside_nodes;

  // Only of the user's own ONNX Runtime.
  std::map<std::string, std::string> provider_options;
  bool uses_cuda_graph = false;
  std::optional<double> profiler_overhead;  // The idle time that was taken out of the split.
};

struct SelfCheck {
  enum class Status : uint8_t { Match, Amplified, Mismatch };
  Status status = Status::Match;
  std::optional<double> error;  // Empty if only single nodes could be compared.
  std::optional<std::string> node;
};

using placement::Effort;

struct Memory {
  size_t peak_bytes = 0;  // Weights and working memory, without CUDA's context.
  size_t gpu_bytes = 0;
  bool is_measured = true;
  bool is_whole = true;  // Otherwise it leaves out tensors whose size only a run can tell.
};

// What ONNX Runtime's CUDA provider would do at the inputs' sizes, whichever engine ran the model.
struct Prediction {
  graph::Shapes shapes;                       // For the placed graph.
  std::vector<placement::KernelUse> kernels;  // By NodeId.
  graph::PeakMemory memory;
};

struct Observation {
  std::shared_ptr<const PlacedModel> model;
  std::vector<Input> inputs;
  std::map<std::string, int64_t> defaulted_dims;
  timeline::SizedRun sized_run;
  timeline::Run typical_run;

  // There is at least one. Findings draw on the estimate if there is one, since what was measured
  // beside it is then a CPU's time.
  std::optional<timeline::Breakdown> measured;
  std::optional<timeline::Breakdown> estimated;
  std::optional<timeline::Gpu> card;             // The one that estimates and rooflines are for.
  std::shared_ptr<const Prediction> prediction;  // Null if the inputs or the edges are unknown.

  // By NodeId, and empty if the engine cannot tell.
  // Per run. They are predicted if there is an estimate, and else measured.
  std::vector<Effort> efforts;
  std::vector<double> planning;  // How much longer the node took in the first run.

  std::optional<Timing> timing;  // Empty if nothing ran.
  std::optional<Replanning> replanning;
  std::optional<double> busy_cores;
  std::optional<Memory> memory;
  std::optional<SelfCheck> self_check;
  Notes notes;

  timeline::TimeBasis basis() const {
    return timing ? timing->source.basis : timeline::TimeBasis::Estimated;
  }
  // Whether ONNX Runtime itself ran with no CUDA provider.
  bool is_cpu_session() const { return basis() == timeline::TimeBasis::Cpu && !estimated; }
  // Whether it ran on a GPU that gave only its latency.
  bool lacks_trace() const { return basis() == timeline::TimeBasis::Gpu && estimated; }
};

}  // namespace ortdiag::observation
