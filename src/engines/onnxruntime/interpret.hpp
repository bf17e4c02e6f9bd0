#pragma once
#include "../ort_profile/profiled_model.hpp"
#include "profiled_runs.hpp"

namespace ortdiag::engines {

// Where the time went in the profiled runs. `timing` has the latency of unprofiled ones, and gains
// the rest. The `expected` copies lend their names to those that were seen. Without a sound trace,
// the GPU's times are estimated for the card.
Observation interpret_runs(const ProfiledRuns& profiled, ProfiledModel model,
                           observation::Timing timing,
                           const std::shared_ptr<const observation::Prediction>& prediction,
                           const timeline::Gpu& card);

}  // namespace ortdiag::engines
