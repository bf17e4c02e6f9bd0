#pragma once
#include "ortdiag/inputs/input_sizes.hpp"
#include "ortdiag/observation/observation.hpp"
#include "ortdiag/passes/passes.hpp"
#include "ortdiag/timeline/estimate.hpp"

namespace ortdiag::jobs {

using InputShapes = std::map<std::string, Shape>;
// Those that are known.
InputShapes shapes_of(const observation::Observation& seen);

// Where a model is taken to run, and at which sizes.
struct Workload {
  const placement::Release* release;
  timeline::Gpu card;
  std::map<std::string, Shape> input_shapes;
  bool has_default_sizes = false;  // The real ones may then be far larger.
};

Workload make_workload(const placement::Release& release, const timeline::Gpu& card,
                       const inputs::InputSizes& sizes);

// Constants are computed on ONNX Runtime's CPU kernels, and costs as `diagnose` estimates them.
passes::Services make_services(const Workload& workload);

}  // namespace ortdiag::jobs
