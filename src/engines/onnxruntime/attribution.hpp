// Ties CUPTI's records to the nodes of ONNX Runtime's profile.
#pragma once
#include "../ort_profile/run_tally.hpp"
#include "ortdiag/runner/protocol.hpp"

namespace ortdiag::engines {

// Gives each run the work that was issued during it, and ties that to the innermost step that was
// under way at the API call. Run::number says which of the profile's runs each is. The records may
// be in any order.
void attribute(const runner::TraceResult& traced, const Profile& profile,
               std::span<timeline::Run> runs);

// By NodeId.
std::vector<observation::Effort> count_efforts(const timeline::Run& run, size_t node_count);

}  // namespace ortdiag::engines
