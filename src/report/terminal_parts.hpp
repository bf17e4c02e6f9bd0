// What the first screen and the whole report have in common.
#pragma once
#include "ortdiag/report/report.hpp"
#include "page.hpp"

namespace ortdiag::report {

// For a column of times.
std::string time_heading(const Report& report);

void write_heading(const Report& report, Page& page);
void write_note(const Note& note, Page& page);
// With its command, but not its code.
void write_change(const RankedChange& change, size_t number, Page& page);
void write_labelled(const std::string& label, const std::string& text, Page& page);
void write_sweep_table(const Report& report, Page& page);
void write_whole_finding(const findings::Finding& finding, Page& page);

}  // namespace ortdiag::report
