// The engine whose times come from the user's own program, with the recorder in it.
#pragma once
#include "ortdiag/engines/engine.hpp"
#include "ortdiag/observation/recording.hpp"

namespace ortdiag::engines {

// What a program's environment needs, so that its Python processes record into `spool`.
std::map<std::string, std::string> recorder_variables(const std::filesystem::path& spool,
                                                      bool saves_values);

// The program ran from `begin` to `end`.
observation::Recording read_spool(const std::filesystem::path& spool,
                                  std::chrono::steady_clock::time_point begin,
                                  std::chrono::steady_clock::time_point end);

// Why a session that asked for CUDA does not use it, and what to do.
observation::ProviderFailure explain_missing_cuda(const observation::SessionSetup& setup);

// The latency of one group's runs. Its split is not known.
observation::Timing recorded_timing(const observation::SessionSetup& setup, size_t group);

// The traced runs of that group, tied to the nodes that `estimated` predicts. If they cannot be,
// the result is empty and the notes say why.
std::optional<Observation> observe_traced_runs(const observation::SessionSetup& setup, size_t group,
                                               const Observation& estimated,
                                               const SessionConfig& config, Notes& notes);

// How much longer a run takes when its shapes differ from the last run's, in microseconds. The
// session is made again for this, in a child process, and run on generated inputs. Empty if that
// fails.
std::optional<double> replay_shape_changes(const observation::SessionSetup& setup,
                                           const graph::Model& model, const SessionConfig& config,
                                           const std::vector<inputs::InputRequest>& requests);

}  // namespace ortdiag::engines
