// What `rewrite` did. docs/json.md describes each field.
#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ortdiag/core/note.hpp"

namespace ortdiag::report {

struct PlacementCounts {
  int64_t nodes = 0;
  int64_t cpu_nodes = 0;
  int64_t costly_cpu_nodes = 0;  // Those that are not shape arithmetic.
  int64_t copies = 0;            // Memcpy nodes.
  // By each of them once. Empty if a size depends on the data.
  std::optional<int64_t> copied_bytes;
  std::optional<double> estimated_us;
};

// The worst over all the runs.
struct OutputError {
  std::string name;
  double relative = 0;  // As a share of its largest value.
  double cosine = 1;
};

struct Verification {
  enum class Status : uint8_t { Match, Mismatch, CannotRun, Skipped };
  Status status = Status::Skipped;
  std::vector<std::map<std::string, std::vector<int64_t>>> runs;  // The inputs' shapes.
  std::optional<double> largest_difference;  // As a share of the largest value of its output.
  std::vector<OutputError> outputs;
  bool changes_results = false;            // By more than rounding, as a flag allowed.
  std::vector<std::string> ways;           // Such as "with the optimizers on".
  std::vector<std::string> chosen_values;  // Those that were set against the model's constants.
  std::vector<std::string> not_exercised;
  std::string problem;
};

// A change that a check spoke against. With no node, it is a move of the opset or the whole pass.
struct LeftOut {
  std::string pass;
  std::optional<std::string> node;
  std::string reason;
};

// CPU nodes or copies that are left, for one reason.
struct Leftover {
  std::vector<std::string> nodes;
  std::string reason;
  std::string advice;
};

struct RewriteReport {
  std::string tool_version;
  std::string model;
  std::string output;
  bool is_written = false;
  std::string ort_release;
  // Otherwise the counts are predicted, for optimizers that are off.
  bool is_placed_by_onnxruntime = false;
  std::string estimated_gpu;
  PlacementCounts before;
  PlacementCounts after;
  std::vector<std::pair<std::string, int64_t>> changes;  // By pass.
  std::vector<LeftOut> left_out;
  std::vector<std::string> assumptions;
  Verification verification;
  std::vector<Leftover> leftovers;
  Notes notes;

  bool has_failed() const {
    return verification.status == Verification::Status::Mismatch ||
           verification.status == Verification::Status::CannotRun;
  }
};

std::string to_json(const RewriteReport& report);
std::string to_terminal(const RewriteReport& report, bool colour);

}  // namespace ortdiag::report
