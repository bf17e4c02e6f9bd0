// Whether a GPU's trace is whole. Work that is missing from it would pass for an idle GPU.
#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ortdiag/timeline/timeline.hpp"

namespace ortdiag::timeline {

// The GPU's clock can be steadily ahead of the host's or behind it, which harms no duration. If one
// small shift brings the GPU's work of every run inside that run, this makes it.
void align_gpu_clock(std::span<Run> runs);

// Removes the runs whose records are missing or lie outside them, if those are fewer than half.
// Otherwise nothing in the trace is believed: the runs lose their activities, and the reason is
// returned. The runs have their CPU nodes.
std::optional<std::string> keep_sound_runs(std::vector<Run>& runs, const SizedRun& sized_run,
                                           uint64_t dropped_records);

}  // namespace ortdiag::timeline
