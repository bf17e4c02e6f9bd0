// The table in which one recorded process adds up its calls. The recorder's spool.py writes it.
#pragma once
#include <filesystem>

#include "ortdiag/observation/durations.hpp"

namespace ortdiag::engines {

class SpoolTable {
 public:
  // Nanoseconds on the monotonic clock.
  enum class Header : uint8_t {
    FirstBegin,
    LastEnd,
    BusyTime,
    ComputingTime,
    RecorderTime,
    CallCount
  };
  struct Call {
    int64_t tally;
    int64_t begin;
    int64_t duration;
    int64_t thread;
  };

  // A file that is cut short reads as zeros from there on.
  explicit SpoolTable(const std::filesystem::path& file);

  int64_t operator[](Header field) const { return cells_[static_cast<size_t>(field)]; }
  std::vector<Call> first_calls() const;
  observation::Durations tally(size_t number) const;

 private:
  std::vector<int64_t> cells_;
};

}  // namespace ortdiag::engines
