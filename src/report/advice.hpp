// The sentences about changes, batches and generation, which all formats share.
#pragma once
#include "ortdiag/report/report.hpp"

namespace ortdiag::report {

// What stands above the list, or in its place. The report must have tried changes.
std::string changes_heading(const Report& report);
// "620 us, 3.4x as fast: rewrite with float16. Results change a little."
std::string change_in_words(const RankedChange& change);

struct LabelledLine {
  std::string label;
  std::string text;
};
std::vector<LabelledLine> generation_lines(const Report& report);
std::optional<LabelledLine> batching_line(const Report& report);
// Both of those.
std::vector<LabelledLine> throughput_lines(const Report& report);

}  // namespace ortdiag::report
