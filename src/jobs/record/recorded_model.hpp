#pragma once
#include "ortdiag/findings/program.hpp"
#include "ortdiag/jobs/record.hpp"

namespace ortdiag::jobs {

struct ModelAnalysis {
  std::optional<report::Report> report;
  std::string why_no_report;
  findings::ModelFacts facts;
};

// Reports on a setup's model at the shapes and with the options that the program used. That happens
// in a child process, so that one model's crash costs only its report. The report's commands call
// the model `shown_path`.
ModelAnalysis analyse_recorded_model(
    const observation::SessionSetup& setup,
    const std::optional<observation::ProviderFailure>& missing_cuda, const std::string& shown_path,
    const std::string& estimated_gpu);

}  // namespace ortdiag::jobs
