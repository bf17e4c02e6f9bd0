#pragma once
#include "ortdiag/jobs/profile.hpp"
#include "ortdiag/report/comparison.hpp"
#include "ortdiag/verify/difference.hpp"

namespace ortdiag::jobs {

using report::Pair;

// Two reports, and the latencies in microseconds of any runs that took turns.
struct ComparedReports {
  Pair<report::Report> reports;
  std::vector<Pair<double>> interleaved;
  std::optional<report::OutputDifference> outputs;
  Notes notes;
};

// Each takes those of the options' --dim settings that it has a dimension for.
ComparedReports diagnose_both(Pair<const graph::Model*> models, const Pair<ProfileOptions>& options,
                              const Progress& progress);
ComparedReports profile_both(Pair<const graph::Model*> models, const Pair<ProfileOptions>& options,
                             const Progress& progress);

// Adds how the two models' outputs differ.
void compare_outputs(ComparedReports& compared, Pair<const graph::Model*> models,
                     const ProfileOptions& options, verify::Tolerance tolerance);

// A change of time below `tolerance`, a share of A's, is no difference however steady the runs.
report::Comparison compare(const ComparedReports& compared, const Pair<std::string>& labels,
                           double tolerance);

}  // namespace ortdiag::jobs
