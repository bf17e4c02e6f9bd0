// Findings about a whole program, from a recording of it.
#pragma once
#include "ortdiag/findings/findings.hpp"
#include "ortdiag/observation/recording.hpp"

namespace ortdiag::findings {

// What the analysis of a setup's model adds to the recording. Times are microseconds.
struct ModelFacts {
  std::optional<observation::ProviderFailure> missing_cuda;  // If CUDA was asked for and not got.
  std::optional<double> estimate_on_cuda;                    // One run of the main group.
  std::string card;                                          // The one that the estimate is for.
  std::map<std::string, double> copy_shares;  // Of a run on CUDA, by tensor; estimated.
  bool has_convolutions = false;
  bool has_cache = false;
  std::optional<double> replayed_shape_change;  // What one change of shapes costs.
};

struct ProgramEvidence {
  const observation::Recording& recording;
  std::vector<ModelFacts> models;  // One for each setup.
  bool has_gpu = false;            // The machine has one, or the user named one.
};

// Its cost is the part of the whole program's time that its change would save.
struct ProgramFinding : Finding {
  std::optional<size_t> setup;
  bool is_cost_measured = true;
  std::string change;  // In a few words. Empty if there is nothing to do.
  std::vector<std::string> conditions;
  bool changes_results = false;
};

// The worst comes first.
std::vector<ProgramFinding> find_in_program(const ProgramEvidence& evidence);

// Whether the shapes change often enough to matter.
bool has_changing_shapes(const observation::SessionSetup& setup);
// What one change costs, if the program itself also repeated those shapes often enough to tell.
std::optional<double> observed_shape_change(const observation::SessionSetup& setup);
// The time of a setup's steady runs, less what their changes of shape cost.
double time_at_fixed_shapes(const observation::SessionSetup& setup, const ModelFacts& facts);

}  // namespace ortdiag::findings
