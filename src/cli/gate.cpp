#include "gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "ortdiag/cli/cli.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/findings/catalogue.hpp"
#include "outputs.hpp"

namespace ortdiag::cli {
namespace {

std::string refuse_unknown(const std::string& code) {
  return findings::is_finding_code(code)
             ? ""
             : fmt::format("'{}' is not a finding's code (`ortdiag explain` lists them)", code);
}

bool fails_on(const std::string& condition, const findings::Finding& finding) {
  if (condition == "warning") return finding.severity >= Severity::Warning;
  return condition == "error" ? finding.severity == Severity::Error : finding.code == condition;
}

}  // namespace

void Gate::add_flags(CLI::App& app) {
  app.add_option("--fail-on", fail_on,
                 "Exit with status 1 on a finding of that severity or worse, or with that code")
      ->option_text("warning|error|CODE")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->transform([](const std::string& word) {
        const std::string lower = lowercase(word);
        return lower == "warn" ? "warning" : lower;
      })
      ->check([](const std::string& word) -> std::string {
        if (word == "warning" || word == "error" || findings::is_finding_code(word)) return "";
        return fmt::format(
            "'{}' is not a finding's code (`ortdiag explain` lists them), nor warning or error",
            word);
      });
  app.add_option("--ignore", ignored,
                 "Leave the findings with that code out of the report and the gate")
      ->option_text("CODE")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->transform(lowercase)
      ->check(refuse_unknown);
  const auto read_limits = [this](const std::vector<std::string>& texts) {
    std::ranges::transform(texts, std::back_inserter(limits), parse_limit);
  };
  app.add_option_function<std::vector<std::string>>(
         "--limit", read_limits,
         "Exit with status 1 past a number of Memcpy nodes or fallbacks, a time, or a memory peak")
      ->option_text("copies=0,time=5ms,memory=4GB")
      ->allow_extra_args(false)
      ->delimiter(',');
}

void Gate::filter(report::Report& report) const {
  std::set<std::string> removed;
  for (const findings::Finding& finding : report.findings) {
    if (std::ranges::count(ignored, finding.code) > 0) removed.insert(finding.code);
  }
  if (removed.empty()) return;
  std::erase_if(report.findings,
                [&](const findings::Finding& finding) { return removed.contains(finding.code); });
  report.notes.push_back(fmt::format("Left out by --ignore: {}.",
                                     listed({removed.begin(), removed.end()}, removed.size())));
}

int Gate::check(const report::Report& report, const std::string& lead) const {
  int status = kDone;
  for (const Limit& limit : limits) {
    const std::string excess = find_excess(limit, report);
    if (excess.empty()) continue;
    print_error(fmt::format("{}--limit {}: {}", lead, limit.text, excess));
    status = kCheckFailed;
  }
  for (const std::string& condition : fail_on) {
    std::set<std::string> codes;
    for (const findings::Finding& finding : report.findings) {
      if (fails_on(condition, finding)) codes.insert(finding.code);
    }
    if (codes.empty()) continue;
    print_error(fmt::format("{}--fail-on {}: found {}", printable(lead), condition,
                            printable(listed({codes.begin(), codes.end()}))));
    return kCheckFailed;
  }
  return status;
}

}  // namespace ortdiag::cli
