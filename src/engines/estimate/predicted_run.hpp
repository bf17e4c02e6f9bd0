#pragma once
#include "ortdiag/graph/shapes.hpp"
#include "ortdiag/placement/placement.hpp"
#include "ortdiag/timeline/timeline.hpp"

namespace ortdiag::engines {

// The steps and copies that a run would have, without times. A loop's body is listed once, with its
// repeats.
timeline::SizedRun predict_sized_run(const placement::Placement& placement,
                                     const graph::Shapes& shapes, bool io_on_host);

}  // namespace ortdiag::engines
