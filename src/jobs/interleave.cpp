#include "interleave.hpp"

#include <chrono>

namespace ortdiag::jobs {

// Each goes first in its turn, so none always finds the caches as the same other one left them.
std::vector<std::vector<double>> interleave(const std::vector<engines::Session*>& sessions,
                                            const engines::Schedule& schedule) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  std::vector<std::vector<double>> latencies(sessions.size());
  for (int round = 0; round < schedule.runs; ++round) {
    const Clock::time_point round_start = Clock::now();
    for (size_t turn = 0; turn < sessions.size(); ++turn) {
      const size_t index = (round + turn) % sessions.size();
      const std::optional<double> latency = sessions[index]->run();
      if (!latency) return std::vector<std::vector<double>>(sessions.size());
      latencies[index].push_back(*latency);
    }
    const Clock::time_point now = Clock::now();
    const std::chrono::duration<double> if_continued = (now - start) + (now - round_start);
    if (if_continued.count() > schedule.budget_seconds) break;
  }
  return latencies;
}

}  // namespace ortdiag::jobs
