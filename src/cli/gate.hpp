#pragma once
#include <CLI/CLI.hpp>

#include "limits.hpp"
#include "ortdiag/report/report.hpp"

namespace ortdiag::cli {

// --fail-on, --ignore and --limit. An unknown code is refused as the flags are parsed.
struct Gate {
  std::vector<std::string> fail_on;  // "warning", "error" or a finding's code.
  std::vector<std::string> ignored;
  std::vector<Limit> limits;

  void add_flags(CLI::App& app);
  // Takes the ignored findings out, and says so in a note.
  void filter(report::Report& report) const;
  // The exit status. If the gate fails, a line on standard error says why, after `lead`.
  int check(const report::Report& report, const std::string& lead = "") const;
};

}  // namespace ortdiag::cli
