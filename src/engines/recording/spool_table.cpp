#include "spool_table.hpp"

#include <algorithm>
#include <fstream>
#include <span>

#include "../running.hpp"

namespace ortdiag::engines {
namespace {

constexpr size_t kHeaderSize = 8;
constexpr int64_t kMostCalls = 2000;
constexpr size_t kCallSize = 4;
constexpr size_t kFirstTally = kHeaderSize + kMostCalls * kCallSize;
constexpr size_t kMostTallies = 2048;
constexpr size_t kTallySize = 128;

}  // namespace

SpoolTable::SpoolTable(const std::filesystem::path& file)
    : cells_(kFirstTally + kMostTallies * kTallySize) {
  std::ifstream stream(file, std::ios::binary);
  stream.read(reinterpret_cast<char*>(cells_.data()),
              static_cast<std::streamsize>(cells_.size() * sizeof(int64_t)));
}

std::vector<SpoolTable::Call> SpoolTable::first_calls() const {
  std::vector<Call> calls;
  const int64_t count = std::min((*this)[Header::CallCount], kMostCalls);
  for (int64_t i = 0; i < count; ++i) {
    const auto row = std::span(cells_).subspan(kHeaderSize + i * kCallSize, kCallSize);
    calls.push_back({row[0], row[1], row[2], row[3]});
  }
  return calls;
}

observation::Durations SpoolTable::tally(size_t number) const {
  if (number >= kMostTallies) return {};
  const auto row = std::span(cells_).subspan(kFirstTally + number * kTallySize, kTallySize);
  observation::Durations durations{row[0], microseconds(row[1]), microseconds(row[2])};
  const auto room = row.subspan(3);
  const auto samples = room.first(std::min<size_t>(durations.count, room.size()));
  for (const int64_t sample : samples) {
    const double weight =
        static_cast<double>(durations.count) / static_cast<double>(samples.size());
    durations.samples.push_back({microseconds(sample), weight});
  }
  return durations;
}

}  // namespace ortdiag::engines
