#pragma once
#include "ortdiag/changes/change.hpp"

namespace ortdiag::jobs {

// What `tune` measures, in order: the rewrites by their estimate, the provider options that bear on
// the model, IOBinding, and a CUDA graph. The first variant is the model that the evidence is
// about.
std::vector<changes::Change> steps_to_measure(const std::vector<changes::Variant>& variants,
                                              const findings::Evidence& evidence,
                                              bool takes_provider_options);

}  // namespace ortdiag::jobs
