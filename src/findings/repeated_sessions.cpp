#include <fmt/format.h>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

// Several that live at once and are each run often are a pool, which may be meant.
int64_t sessions_needed(const observation::SessionSetup& setup) {
  constexpr int64_t kRunsOfPooledSession = 5;
  const bool is_run_often = setup.steady().count >= kRunsOfPooledSession * setup.creation.count;
  return is_run_often ? setup.most_alive : 1;
}

// The very first also pays for loading libraries, which is needed once in any case.
double mean_after_first(const observation::Durations& durations) {
  if (durations.count < 2) return 0;
  return (durations.total - durations.first) / static_cast<double>(durations.count - 1);
}

void check_repeated_sessions(const ProgramEvidence& evidence, ProgramFindings& findings) {
  for (size_t index = 0; index < evidence.models.size(); ++index) {
    const observation::SessionSetup& setup = evidence.recording.setups[index];
    const int64_t needless = setup.creation.count - sessions_needed(setup);
    if (!setup.model || needless < 2) continue;

    const observation::Durations first_runs = setup.sum(&observation::RunGroup::first);
    const observation::Durations steady = setup.steady();
    const double creation = mean_after_first(setup.creation);
    const double warm_up =
        steady.count > 0 ? std::max(0.0, mean_after_first(first_runs) - steady.median()) : 0;
    const double cost = static_cast<double>(needless) * (creation + warm_up);
    const std::string message = fmt::format(
        "The program made {} of {} with the same options, for {}. Each took {} to make{} "
        "(measured).",
        counted(setup.creation.count, "session"), setup.name,
        counted(first_runs.count + steady.count, "run"), format_time(creation),
        warm_up > 0 ? fmt::format(", and {} more in its first run", format_time(warm_up)) : "");

    constexpr double kLeastShare = 0.05;
    const bool is_notable = cost >= kLeastShare * (setup.creation.total + setup.run_time());
    ProgramFinding& finding =
        add(findings, kRepeatedSessions, is_notable ? Severity::Warning : Severity::Info, index,
            message, std::string(kRepeatedSessions.about.remedy));
    finding.cost_us = cost;
    if (is_notable)
      finding.change = fmt::format("make the session of {} once, and reuse it", setup.name);
  }
}

}  // namespace

const Rule kRepeatedSessions{
    .about =
        {.code = "repeated-sessions",
         .title = "A session that is made again and again",
         .finds = "In a recording, three or more sessions with the same model and options, "
                  "unless they are a pool whose members are each run often.",
         .matters = "Making a session reads the model, optimizes it and uploads its weights. "
                    "Its first run then plans every convolution and grows the memory arena.",
         .remedy =
             "Make the session once in a process that lives on, and keep it. Several "
             "threads may run it at once.\n"
             "    @functools.lru_cache(maxsize=None)\n"
             "    def session_for(path):\n"
             "        return ort.InferenceSession(path, providers=[\"CUDAExecutionProvider\"])"},
    .check_program = check_repeated_sessions};

}  // namespace ortdiag::findings
