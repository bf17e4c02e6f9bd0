#include "ortdiag/jobs/record.hpp"

#include <fmt/format.h>

#include <regex>
#include <set>

#include "ortdiag/core/text.hpp"
#include "ortdiag/engines/recording.hpp"
#include "program_changes.hpp"
#include "program_time.hpp"
#include "recorded_model.hpp"
#include "session_summary.hpp"

namespace ortdiag::jobs {
namespace {

// A program with more models gets reports on those that took longest.
constexpr size_t kMostModelReports = 16;

class ProgramAnalysis {
 public:
  ProgramAnalysis(const observation::Recording& recording, const RecordOptions& options,
                  Progress progress)
      : recording_(recording),
        options_(options),
        progress_(std::move(progress)),
        evidence_{recording, {}, options.has_gpu} {}

  RecordResult run() && {
    report::ProgramReport& report = result_.report;
    report = {.ortdiag_version = version(),
              .processes = recording_.processes,
              .notes = recording_.notes,
              .time = split_program_time(recording_)};
    constexpr double kNotableOverlap = 0.9;
    if (overlap_factor(recording_) < kNotableOverlap)
      report.notes.emplace_back(
          "Calls ran side by side, so their times are scaled to add up to the program's.");
    for (const observation::SessionSetup& setup : recording_.setups) add_session(setup);
    for (const observation::RecordedCall& call : recording_.calls)
      report.calls.push_back(summarize_call(call, recording_));

    const std::vector<findings::ProgramFinding> found = findings::find_in_program(evidence_);
    for (const findings::ProgramFinding& finding : found)
      report.findings.push_back(summarize_finding(finding));
    std::vector<const report::Report*> reports;
    for (const report::SessionSummary& session : report.sessions)
      reports.push_back(session.report ? &report.models.at(*session.report) : nullptr);
    report.changes = rank_program_changes(evidence_, found, reports);
    return std::move(result_);
  }

 private:
  // "unet-model" for unet/model.onnx. No two setups get the same.
  std::string file_stem_for(const std::string& name) {
    static const std::regex kExtension(R"(\.onnx\b)");
    static const std::regex kUnusual(R"(^\.+|[^\w.]+)");
    constexpr size_t kLongest = 100;
    const std::string plain =
        std::regex_replace(std::regex_replace(name, kExtension, ""), kUnusual, "-");
    std::string stem = plain.starts_with('-') ? "model" + plain : plain;
    stem = stem.substr(0, kLongest);
    while (!stems_.insert(stem).second) stem += '+';
    return stem;
  }

  void add_session(const observation::SessionSetup& setup) {
    report::SessionSummary session = summarize_session(setup);
    const std::string stem = file_stem_for(setup.name);
    for (size_t i = 0; i < setup.groups.size(); ++i) {
      if (setup.groups[i].values.empty()) continue;
      const std::string file = fmt::format("{}.inputs-{}.npz", stem, i + 1);
      result_.saved_files[file] = setup.groups[i].values;
      session.runs[i].values = file;
    }

    std::optional<observation::ProviderFailure> missing_cuda;
    if (setup.asked_for_cuda() && setup.is_on_cpu() && !setup.groups.empty())
      missing_cuda = why_no_cuda(setup);
    findings::ModelFacts facts;
    if (deserves_report(setup)) facts = add_model_report(setup, missing_cuda, stem, session);
    facts.missing_cuda = missing_cuda;
    evidence_.models.push_back(std::move(facts));
    result_.report.sessions.push_back(std::move(session));
  }

  // Asking takes a second, and the answer seldom differs between a program's models.
  observation::ProviderFailure why_no_cuda(const observation::SessionSetup& setup) {
    const auto key =
        std::tuple(setup.python, setup.providers, setup.fallback_error, setup.environment);
    if (!failures_.contains(key)) {
      progress_("asking why the CUDA provider did not load");
      failures_[key] = engines::explain_missing_cuda(setup);
    }
    return failures_[key];
  }

  bool deserves_report(const observation::SessionSetup& setup) {
    if (!setup.model || !setup.main_group()) return false;
    const auto took_longer = [own = setup.run_time()](const auto& other) {
      return other.run_time() > own;
    };
    if (std::cmp_greater_equal(std::ranges::count_if(recording_.setups, took_longer),
                               kMostModelReports))
      return false;
    if (setup.is_on_cuda() || setup.is_on_cpu()) return true;
    result_.report.notes.emplace_back(fmt::format(
        "{} has no report of its own, since it ran on {}.", setup.name, setup.providers.at(0)));
    return false;
  }

  // A model that was given as bytes is named as if it were in the folder.
  std::string path_for_commands(const observation::SessionSetup& setup, const std::string& stem,
                                report::SessionSummary& session) {
    const observation::RecordedModel& model = setup.model.value();
    if (!model.path.empty()) {
      const std::filesystem::path relative =
          model.path.lexically_proximate(std::filesystem::current_path());
      return *relative.begin() == ".." ? model.path : relative;
    }
    const std::string file = stem + ".onnx";
    if (options_.saves_values && !model.copy.empty()) {
      result_.saved_files[file] = model.copy;
      session.saved_model = file;
    } else {
      result_.report.notes.emplace_back(fmt::format(
          "{} was given as bytes. For the commands below, --save-values keeps it in the folder.",
          setup.name));
    }
    return options_.folder / file;
  }

  findings::ModelFacts add_model_report(
      const observation::SessionSetup& setup,
      const std::optional<observation::ProviderFailure>& missing_cuda, const std::string& stem,
      report::SessionSummary& session) {
    progress_("analysing " + printable(setup.name));
    ModelAnalysis analysis = analyse_recorded_model(
        setup, missing_cuda, path_for_commands(setup, stem, session), options_.estimated_gpu);
    if (!analysis.report) {
      result_.report.notes.push_back(Note::warning(
          fmt::format("{} has no report of its own: {}.", setup.name, analysis.why_no_report)));
      return {};
    }
    if (!analysis.report->spans.empty()) session.traced_run_begin_us = first_traced_run(setup);
    session.report = stem + ".report.json";
    result_.report.models[*session.report] = std::move(*analysis.report);
    return analysis.facts;
  }

  static double first_traced_run(const observation::SessionSetup& setup) {
    const auto& runs = setup.trace.runs;
    return std::ranges::find(runs, setup.main_group().value(), &observation::TracedRun::group)
        ->program_time;
  }

  report::SessionFinding summarize_finding(const findings::ProgramFinding& finding) const {
    report::SessionFinding summary{finding.code,    finding.severity,    {},
                                   finding.message, finding.remedy.text, finding.cost_us};
    if (finding.setup) summary.session = recording_.setups[*finding.setup].name;
    if (finding.cost_us) summary.cost_basis = finding.is_cost_measured ? "measured" : "estimated";
    return summary;
  }

  const observation::Recording& recording_;
  const RecordOptions& options_;
  Progress progress_;
  findings::ProgramEvidence evidence_;
  std::set<std::string> stems_;
  std::map<std::tuple<std::string, std::vector<std::string>, std::string, observation::Options>,
           observation::ProviderFailure>
      failures_;
  RecordResult result_;
};

}  // namespace

RecordResult report_on_program(const observation::Recording& recording,
                               const RecordOptions& options, const Progress& progress) {
  return ProgramAnalysis(recording, options, progress).run();
}

}  // namespace ortdiag::jobs
