#pragma once
#include "ortdiag/jobs/profile.hpp"
#include "ortdiag/observation/recording.hpp"
#include "ortdiag/report/program_report.hpp"

namespace ortdiag::jobs {

struct RecordOptions {
  // Where the files will be, for the commands that the report offers.
  std::filesystem::path folder;
  bool saves_values = false;
  // For the sessions that had no GPU, or one that ortdiag does not know.
  std::string estimated_gpu;
  bool has_gpu = false;
};

struct RecordResult {
  report::ProgramReport report;
  // What the report refers to besides the models' reports, by its name in the folder.
  std::map<std::string, std::filesystem::path> saved_files;
};

// Analyses each model, and then the program as a whole.
RecordResult report_on_program(const observation::Recording& recording,
                               const RecordOptions& options, const Progress& progress);

}  // namespace ortdiag::jobs
