#pragma once
#include "ortdiag/observation/recording.hpp"
#include "ortdiag/report/program_report.hpp"

namespace ortdiag::jobs {

// The program's time for each microsecond in a call. It is below 1 if threads or processes made
// calls side by side.
double overlap_factor(const observation::Recording& recording);

// Its parts add up to the whole.
report::ProgramTime split_program_time(const observation::Recording& recording);

}  // namespace ortdiag::jobs
