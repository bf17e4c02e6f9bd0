// What changed from one report, A, to another, B. docs/json.md describes each field.
#pragma once
#include <array>

#include "ortdiag/report/output_difference.hpp"
#include "ortdiag/report/report.hpp"

namespace ortdiag::report {

// Microseconds per run.
struct TimeChange {
  enum class Outcome : uint8_t { Unknown, Same, Faster, Slower };

  Pair<double> time;
  std::optional<double> noise;  // Empty if the two cannot be compared.

  Outcome outcome() const;
};
std::string_view name(TimeChange::Outcome outcome);

struct OpTypeChange {
  std::string op_type;
  bool on_cpu = false;
  Pair<int64_t> nodes;
  TimeChange change;
};

struct CopyChange {
  std::optional<std::string> tensor;
  timeline::CopyKind kind = timeline::CopyKind::Internal;
  bool to_device = false;
  Pair<int64_t> sites;
};

struct FindingChange {
  std::string code;
  Pair<std::optional<Severity>> severity;  // The worst with that code.
};

struct Comparison {
  std::string tool_version;
  Pair<std::string> labels;
  std::string verdict;
  std::vector<std::string> regressions;
  Notes notes;

  Pair<int64_t> nodes;
  Pair<int64_t> cpu_nodes;
  Pair<int64_t> fallbacks;  // CPU nodes that are not shape arithmetic.
  Pair<int64_t> memcpy_nodes;
  Pair<int64_t> memcpy_bytes;

  Pair<std::string> basis;  // As basis_in_words() gives it.
  bool is_estimated = false;
  bool spans_engines = false;  // Two engines, or two releases, ran on one GPU.
  TimeChange time;
  std::optional<TimeChange> host_time;  // With no GPU. It decides nothing.
  int interleaved_runs = 0;

  std::optional<OutputDifference> output_difference;  // Empty if they were not compared.

  std::vector<OpTypeChange> op_types;  // The largest change first.
  std::vector<CopyChange> copies;      // Only those that changed.
  std::vector<FindingChange> findings;
};

std::string to_json(const Comparison& comparison);
std::string to_markdown(const Comparison& comparison);
std::string to_terminal(const Comparison& comparison, bool colour);

}  // namespace ortdiag::report
