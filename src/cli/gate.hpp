#pragma once
#include <CLI/CLI.hpp>

#include "ortdiag/report/report.hpp"

namespace ortdiag::cli {

// --fail-on and --ignore. An unknown code is refused as the flags are parsed.
struct Gate {
  std::vector<std::string> fail_on;  // "warning", "error" or a finding's code.
  std::vector<std::string> ignored;

  void add_flags(CLI::App& app);
  // Takes the ignored findings out, and says so in a note.
  void filter(report::Report& report) const;
  // The exit status. If the gate fails, a line on standard error says why.
  int check(const report::Report& report) const;
};

}  // namespace ortdiag::cli
