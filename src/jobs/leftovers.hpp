#pragma once
#include "ortdiag/passes/passes.hpp"
#include "placement_summary.hpp"

namespace ortdiag::jobs {

// Why each CPU node and copy is left after a rewrite, and what could remove it.
std::vector<report::Leftover> explain_leftovers(const PlacementSummary& after,
                                                const passes::Result& result,
                                                const passes::NodesByPass& offers);

}  // namespace ortdiag::jobs
