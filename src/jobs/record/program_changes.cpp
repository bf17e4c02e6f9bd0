#include "program_changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "program_time.hpp"

namespace ortdiag::jobs {
namespace {

struct WeighedChange {
  report::ProgramChange change;
  double weight = 0;  // Microseconds: what it saves, or else the most that it could.
  // It mends a fault, such as the wrong device, beside which no other change is worth making.
  bool is_urgent = false;

  auto rank() const { return std::pair(is_urgent, weight); }
};

std::optional<std::string> text_if_any(std::string text) {
  return text.empty() ? std::nullopt : std::optional(std::move(text));
}

// A remedy's code is its lines that are indented by four spaces.
std::string code_in(const findings::Remedy& remedy) {
  std::string code;
  for (const auto part : std::views::split(remedy.text, '\n')) {
    const std::string line(part.begin(), part.end());
    if (line.starts_with("    ")) code += line.substr(4) + '\n';
  }
  return code;
}

class ChangeRanker {
 public:
  explicit ChangeRanker(const findings::ProgramEvidence& evidence)
      : evidence_(evidence), overlap_(overlap_factor(evidence.recording)) {}

  void add_finding(const findings::ProgramFinding& finding) {
    if (finding.change.empty()) return;
    report::ProgramChange change{.title = finding.change,
                                 .finding = finding.code,
                                 .code = text_if_any(code_in(finding.remedy)),
                                 .changes_results = finding.changes_results,
                                 .conditions = finding.conditions};
    if (finding.setup) change.session = evidence_.recording.setups[*finding.setup].name;
    const bool is_mistake = finding.severity > Severity::Info;
    if (is_mistake && finding.cost_us) {
      change.saving_us = *finding.cost_us * (finding.setup ? overlap_ : 1);
      change.basis = finding.is_cost_measured ? "measured" : "estimated";
    }
    double weight = change.saving_us.value_or(0);
    // A mistake of unknown cost takes one line to mend, so it comes before the model's changes.
    if (is_mistake && finding.setup && !finding.cost_us) weight = run_time(*finding.setup);
    const bool is_urgent = finding.severity == Severity::Error;
    changes_.push_back({std::move(change), weight, is_urgent});
  }

  // Takes the model's best change, and its best one that leaves the program as it is.
  void add_model(size_t index, const report::Report& report) {
    bool has_added = false;
    for (const report::RankedChange& change :
         report.changes.value_or(std::vector<report::RankedChange>())) {
      if (!suits(change, index) || (has_added && !change.code.empty())) continue;
      add_model_change(index, change);
      if (change.code.empty()) return;
      has_added = true;
    }
  }

  std::vector<report::ProgramChange> ranked() && {
    std::ranges::stable_sort(changes_, std::greater(), &WeighedChange::rank);
    std::vector<report::ProgramChange> changes;
    for (WeighedChange& each : changes_) {
      // One cure may serve several sessions, as a reinstall does.
      if (std::ranges::count(changes, each.change.title, &report::ProgramChange::title) == 0) {
        changes.push_back(std::move(each.change));
        continue;
      }
      report::ProgramChange& first =
          *std::ranges::find(changes, each.change.title, &report::ProgramChange::title);
      first.session.reset();
      if (first.saving_us) *first.saving_us += each.change.saving_us.value_or(0);
    }
    return changes;
  }

 private:
  double run_time(size_t index) const {
    return findings::time_at_fixed_shapes(evidence_.recording.setups[index],
                                          evidence_.models[index]) *
           overlap_;
  }

  bool suits(const report::RankedChange& change, size_t index) const {
    const observation::SessionSetup& setup = evidence_.recording.setups[index];
    const auto has_part = [&](const char* part) {
      return std::ranges::count(change.parts, part) > 0;
    };
    const bool shapes_change = setup.sum(&observation::RunGroup::changed).count > 0;
    if (has_part("cuda-graph") && (shapes_change || !setup.fed_back.empty())) return false;
    // The program's data comes from the host, unless it is a cache or is fed back. The finding
    // about fed-back outputs has its own change.
    return !has_part("io-binding") || (evidence_.models[index].has_cache && setup.fed_back.empty());
  }

  void add_model_change(size_t index, const report::RankedChange& ranked) {
    const observation::SessionSetup& setup = evidence_.recording.setups[index];
    report::ProgramChange change{.title = fmt::format("for {}, {}", setup.name, ranked.title),
                                 .session = setup.name,
                                 .command = text_if_any(ranked.command),
                                 .code = text_if_any(ranked.code),
                                 .changes_results = ranked.changes_results,
                                 .conditions = ranked.conditions};
    if (setup.is_on_cuda() && setup.steady().count > 0) {
      change.saving_us = run_time(index) * (1 - ranked.after / ranked.before);
      change.basis = "estimated";
    } else {
      change.conditions.push_back(
          fmt::format("On CUDA, a run is estimated to be {:.2f}x as fast with it.",
                      ranked.before / ranked.after));
    }
    const double weight = change.saving_us.value_or(0);
    changes_.push_back({std::move(change), weight});
  }

  const findings::ProgramEvidence& evidence_;
  double overlap_;
  std::vector<WeighedChange> changes_;
};

}  // namespace

std::vector<report::ProgramChange> rank_program_changes(
    const findings::ProgramEvidence& evidence, const std::vector<findings::ProgramFinding>& found,
    const std::vector<const report::Report*>& reports) {
  ChangeRanker ranker(evidence);
  for (const findings::ProgramFinding& finding : found) ranker.add_finding(finding);
  for (size_t index = 0; index < reports.size(); ++index) {
    if (reports[index]) ranker.add_model(index, *reports[index]);
  }
  return std::move(ranker).ranked();
}

}  // namespace ortdiag::jobs
