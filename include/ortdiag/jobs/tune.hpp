#pragma once
#include "ortdiag/jobs/profile.hpp"
#include "ortdiag/report/tune_report.hpp"
#include "ortdiag/verify/difference.hpp"

namespace ortdiag::jobs {

struct TuneOptions {
  ProfileOptions session;  // Its schedule's budget is for all the candidates.
  verify::Tolerance tolerance;
  std::filesystem::path output;   // Where the best model will go. The script goes beside it.
  std::filesystem::path scratch;  // A folder for the rewritten models.
};

struct Tuned {
  // Empty if no rewrite gains. It refers to a file in `scratch`.
  std::optional<graph::Model> model;
  std::string script;
  report::TuneReport report;
};

// Whether `tune` wrote it and nobody has edited it since. Its first line has a checksum of the
// rest.
bool is_unedited_script(std::string_view script);

Tuned tune(const graph::Model& model, const TuneOptions& options, const Progress& progress);

}  // namespace ortdiag::jobs
