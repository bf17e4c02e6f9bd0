// Tracing the GPU's work. It needs only CUPTI, of CUDA 12 or 13.
#pragma once
#include <memory>

#include "ortdiag/backend/trace.hpp"

namespace ortdiag::trace {

// Records the GPU's work from its construction until finish().
class Tracer {
 public:
  virtual ~Tracer() = default;

  // Work issued between these two carries the region's id.
  virtual void enter(uint64_t region, backend::ActivityKind expected) = 0;
  virtual void leave() = 0;
  // The GPU must be idle.
  virtual backend::Trace finish() = 0;
};

// Throws EnvironmentError if CUPTI refuses, as it does when another profiler holds it.
std::unique_ptr<Tracer> start_cupti_tracer(bool keeps_records);

}  // namespace ortdiag::trace
