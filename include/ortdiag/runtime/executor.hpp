#pragma once
#include <memory>
#include <span>

#include "ortdiag/backend/backend.hpp"
#include "ortdiag/inputs/inputs.hpp"
#include "ortdiag/placement/placement.hpp"
#include "ortdiag/timeline/timeline.hpp"

namespace ortdiag::runtime {

using inputs::Feed;

// Where inputs and outputs live: on the host, as with session.run, or on the device, as with
// IOBinding.
enum class Io : uint8_t { Host, Device };

struct Divergence {
  graph::NodeId node;
  double error;
};

// An ONNX Runtime session that runs a placed graph, with its CUDA nodes on a back end. Runs throw
// RunError if the model rejects its inputs. The placement, back end and feeds must outlive it.
class Executor {
 public:
  Executor(const placement::Placement& placement, backend::Backend& backend,
           std::span<const Feed> feeds, Io io);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  // ONNX Runtime's profiler is on until take_sized_run(), which describes the last sizing_run(). It
  // slows each node, so that comes before any timing.
  timeline::Nanoseconds sizing_run();
  timeline::SizedRun take_sized_run();

  // Records nothing; returns the latency.
  timeline::Nanoseconds run();
  // Records the provider's steps. Step i is issued within the back end's region first_region + i.
  timeline::Run traced_run(uint64_t first_region);

  // Of the last run, with sequences flattened.
  std::vector<Tensor> outputs() const;
  // Runs once more, repeating each CUDA node on the CPU. The first whose result differs beyond
  // rounding, if any.
  std::optional<Divergence> find_divergence();

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

}  // namespace ortdiag::runtime
