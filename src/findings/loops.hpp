#pragma once
#include "checks.hpp"

namespace ortdiag::findings {

// The copies that one Loop or Scan repeats.
struct LoopCopies {
  NodeId loop = 0;
  int64_t iterations = 0;  // Per run.
  int64_t downloads = 0;
  std::vector<std::string> downloaded;  // In words.
  std::vector<std::string> uploaded;
  std::optional<NodeId> fallback;  // One in the body that causes a copy.
  double time = 0;
  bool is_whole = true;

  bool waits_on_every_iteration() const { return downloads > 0 && downloads >= iterations; }
};

// Those that do or do not wait on every iteration, costliest first.
std::vector<LoopCopies> loops_with_copies(const Evidence& evidence, bool that_wait);

// Their nodes, and the time of all their copies.
std::pair<std::vector<NodeId>, double> add_up(std::span<const LoopCopies> loops);

// "5 iterations per run", or "iterations" if the data decides how many.
std::string iterations_in_words(const Evidence& evidence, const LoopCopies& loop);

}  // namespace ortdiag::findings
