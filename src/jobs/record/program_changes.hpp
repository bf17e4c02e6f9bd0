#pragma once
#include "ortdiag/findings/program.hpp"
#include "ortdiag/report/program_report.hpp"

namespace ortdiag::jobs {

// The findings' changes and the best of each model's own, by what they save of the program's time.
// `reports` has one for each setup, which may be null.
std::vector<report::ProgramChange> rank_program_changes(
    const findings::ProgramEvidence& evidence, const std::vector<findings::ProgramFinding>& found,
    const std::vector<const report::Report*>& reports);

}  // namespace ortdiag::jobs
