#pragma once
#include "ortdiag/observation/recording.hpp"
#include "ortdiag/report/program_report.hpp"

namespace ortdiag::jobs {

// Without the names of its files.
report::SessionSummary summarize_session(const observation::SessionSetup& setup);
report::ProgramCall summarize_call(const observation::RecordedCall& call,
                                   const observation::Recording& recording);

}  // namespace ortdiag::jobs
