#pragma once
#include <memory>

#include "state.hpp"

namespace ortdiag::passes {

enum class Harm : uint8_t { Placement, StaleShape, Time, NoGain, Memory, MemoryAtLargeSizes };
const char* harm_in_words(Harm harm);

struct FilteredPatches {
  std::vector<const Patch*> accepted;
  std::vector<std::pair<const Patch*, Harm>> rejected;
  std::unique_ptr<State> after;  // Null if none was accepted.
};

// Finds a large subset of a sweep's patches that meets the pass's goal, by halving. Memory is held
// to that of `start`, the state before any pass.
FilteredPatches filter_patches(const Proposals& proposals, Goal goal, const State& before,
                               const State& start);

}  // namespace ortdiag::passes
