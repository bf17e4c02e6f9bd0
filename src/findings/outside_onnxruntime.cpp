#include <fmt/format.h>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

void check_outside_onnxruntime(const ProgramEvidence& evidence, ProgramFindings& findings) {
  const observation::Recording& recording = evidence.recording;
  double run_time = 0;
  for (const observation::SessionSetup& setup : recording.setups) run_time += setup.run_time();
  // Any loop in Python takes some microseconds, and a start-up is paid only once.
  constexpr double kLeastMeanGap = 200;
  constexpr int64_t kFewestGaps = 3;
  constexpr double kLeastShareOfProgram = 0.1;
  const observation::Durations& gaps = recording.gaps;
  const double per_process = gaps.total / static_cast<double>(recording.processes);
  if (gaps.count < kFewestGaps || gaps.mean() < kLeastMeanGap || gaps.total <= run_time ||
      per_process < kLeastShareOfProgram * recording.total)
    return;

  const bool is_computing = recording.computing >= gaps.total / 2;
  const std::string message = fmt::format(
      "Between its runs the program spent {}, against {} in them (measured). {} of that was "
      "computing in the threads that run the models. The rest was waiting, for files, requests or "
      "other threads.",
      format_time(gaps.total), format_time(run_time),
      format_share(recording.computing, gaps.total));
  ProgramFinding& finding = add(findings, kOutsideOnnxRuntime, Severity::Warning, std::nullopt,
                                message, std::string(kOutsideOnnxRuntime.about.remedy));
  finding.cost_us = std::min(gaps.total, recording.total - recording.busy);
  finding.change = is_computing
                       ? "speed up the program's own code between the runs"
                       : "remove the waits between the runs, or overlap them with the runs";
  finding.conditions = {"That gain is an upper bound."};
  if (!is_computing)
    finding.conditions.emplace_back("A server that waits for requests needs no change.");
}

}  // namespace

const Rule kOutsideOnnxRuntime{
    .about =
        {.code = "outside-onnxruntime",
         .title = "Most of the time is spent outside ONNX Runtime",
         .finds =
             "In a recording, more time between the runs than in them, and a tenth of the "
             "program's time or more. Binding inputs and copying bound outputs count as outside.",
         .matters = "Decoding, resizing, tokenizing and post-processing often take longer than "
                    "the model. No change to the model can then gain much.",
         .remedy = "Find the slow call with `python -m cProfile -s cumtime app.py`. Then speed up "
                   "that code, or prepare the next input in another thread, since a run releases "
                   "Python's "
                   "lock."},
    .check_program = check_outside_onnxruntime};

}  // namespace ortdiag::findings
