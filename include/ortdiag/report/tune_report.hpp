// What `ortdiag tune` tried and chose. docs/json.md describes each field.
#pragma once
#include "ortdiag/report/report.hpp"

namespace ortdiag::report {

struct Attempt {
  enum class Outcome : uint8_t { Kept, NoGain, WrongOutputs, Failed, NotTried };
  std::string title;
  std::vector<std::string> parts;
  Outcome outcome = Outcome::NotTried;
  // Microseconds: its own, and those of the best before it in the same minute.
  std::optional<double> time;
  std::optional<double> against;
  std::string detail;
};

struct TuneReport {
  std::string tool_version;
  std::string model;
  std::string ort_release;
  std::string basis;
  bool is_measured = false;
  double before = 0;
  std::optional<RankedChange> best;  // Empty if nothing gains.
  std::vector<Attempt> attempts;
  std::string model_file;  // Empty if the model stays as it is.
  std::string script_file;
  Notes notes;
};

std::string to_terminal(const TuneReport& report, bool colour);
std::string to_json(const TuneReport& report);

}  // namespace ortdiag::report
