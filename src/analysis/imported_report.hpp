#pragma once
#include "ortdiag/report/report.hpp"
#include "ortdiag/timeline/import.hpp"

namespace ortdiag::analysis {

struct ImportedReport {
  report::Report report;
  // For each of the profile's nodes, its index in Report::copies if it is a Memcpy node, else in Report::nodes.
  std::vector<size_t> indices;
};

// All that a profile says by itself, but for findings and verdict.
ImportedReport describe_profile(const timeline::ImportedProfile& profile);

// The findings that need no graph, and the verdict on them.
void judge_profile(report::Report& report);

// "3 Concat and 9 Shape"
std::string count_op_types(const std::vector<std::string>& op_types);

// Whether a CPU node seems to work on a shape, judging by its type and its sizes alone.
bool looks_like_shape_arithmetic(const timeline::ImportedNode& node);

}  // namespace ortdiag::analysis
