// What a placement guessed or left out, in words.
#pragma once
#include "ortdiag/placement/placement.hpp"

namespace ortdiag::runtime {

// Each is empty if there is nothing to say.
std::string note_on_versions(const graph::Model& model, const placement::Release& release);
std::string note_on_custom_ops(const placement::Placement& placed,
                               const std::unordered_map<std::string, DType>& guessed);
std::string note_on_unfolded(const graph::Graph& placed, size_t most_folded_bytes);

}  // namespace ortdiag::runtime
