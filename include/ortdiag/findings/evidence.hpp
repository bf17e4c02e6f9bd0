#pragma once
#include "ortdiag/findings/causes.hpp"
#include "ortdiag/observation/observation.hpp"

namespace ortdiag::findings {

// What a rule needs of an observation. Each includes those before it.
enum class Needs : uint8_t {
  Nothing,
  Copies,    // A session on CUDA: the device, sizes and time of each node and copy.
  Edges,     // The model, and which node feeds which.
  GpuTimes,  // What the GPU did, measured or estimated.
};

// An observation, with the sums that findings and reports draw from it.
struct Evidence {
  // The observation must outlive it.
  explicit Evidence(const observation::Observation& observed);

  // The graph that runs: after ONNX Runtime has optimized it and added Memcpy nodes.
  const graph::Graph& graph() const { return placement.graph(); }

  const observation::Observation& seen;
  const timeline::SizedRun& sized_run = seen.sized_run;
  const graph::Shapes& shapes = seen.model->shapes;  // Symbolic, for the placed graph.
  const graph::Shapes& sized = seen.prediction
                                   ? seen.prediction->shapes
                                   : shapes;  // At the inputs' sizes, if those are known.
  const bool has_edges = seen.model->has_edges;
  const bool is_measured = !seen.estimated;
  const graph::Graph& original;  // As in the user's file; without a file, the placed graph.
  const std::vector<timeline::NodeTotals> totals;
  const placement::Placement placement;
  const Causes causes;
  const std::vector<placement::KernelUse> kernels;  // As predicted for one call of each node.
  // Never what the host took to stand in for a GPU, or to launch a CUDA node.
  const timeline::Breakdown time;
  const double latency_us;
  const Needs offers;
};

}  // namespace ortdiag::findings
