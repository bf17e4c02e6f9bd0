#pragma once
#include <nlohmann/json.hpp>

#include "ortdiag/observation/recording.hpp"
#include "spool_table.hpp"

namespace ortdiag::engines {

// Adds what one process noted to a recording. Setups and shapes that other processes had too are
// merged with theirs.
class JournalReader {
 public:
  // The program started at `start`, in nanoseconds on the monotonic clock.
  JournalReader(observation::Recording& recording, int64_t start)
      : recording_(recording), start_(start) {}

  void read_process(const std::filesystem::path& journal, const SpoolTable& table);

 private:
  using Entry = nlohmann::json;

  // What the numbers in one process's journal stand for.
  struct Process {
    Entry facts;
    std::map<int64_t, size_t> setups;
    std::map<std::pair<size_t, int64_t>, size_t> groups;
    std::map<int64_t, observation::RecordedCall> tallies;
    std::map<size_t, int64_t> most_alive;
    std::map<size_t, observation::SessionTrace> traces;
  };

  void read_entry(const Entry& entry, const SpoolTable& table);
  void read_setup(const Entry& entry);
  void read_shapes(size_t setup, const Entry& entry);
  void read_tally(const Entry& entry, const SpoolTable& table);
  void read_fed_back(size_t setup, const Entry& entry);
  size_t group_of(size_t setup, int64_t shapes);
  size_t find_or_add_group(size_t setup, observation::RunGroup group);

  observation::Recording& recording_;
  int64_t start_;
  std::map<std::string, size_t> setups_by_description_;
  Process process_;
};

}  // namespace ortdiag::engines
