// The sentences and tables about a recorded program, which all formats share.
#pragma once
#include "ortdiag/report/program_report.hpp"

namespace ortdiag::report {

// The first row is the heading.
using Rows = std::vector<std::vector<std::string>>;

// "python app.py took 4.21 s (measured), and ended with exit status 0."
std::string program_heading(const ProgramReport& report);
// The steady runs of models past `most_models` share a row.
Rows program_time_rows(const ProgramReport& report, size_t most_models = SIZE_MAX);
constexpr const char* kProgramTimeAlignments = "<>><";

std::string program_changes_heading(const ProgramReport& report);
// "Saves 3.10 s (74%, measured): make the session of model.onnx once, and reuse it."
std::string program_change_in_words(const ProgramChange& change, const ProgramReport& report);

// Its model, providers and options.
std::vector<std::string> session_facts(const SessionSummary& session);
// Its costliest shapes.
Rows session_run_rows(const SessionSummary& session);
constexpr const char* kSessionRunAlignments = "<<>>>";

findings::Finding as_finding(const SessionFinding& finding);

}  // namespace ortdiag::report
