#pragma once
#include "ortdiag/engines/engine.hpp"

namespace ortdiag::jobs {

// Runs the sessions in turn. Gives each one's latencies, which are none if any of them cannot run.
std::vector<std::vector<double>> interleave(const std::vector<engines::Session*>& sessions,
                                            const engines::Schedule& schedule);

}  // namespace ortdiag::jobs
