#pragma once
#include "ortdiag/engines/engine.hpp"
#include "ortdiag/report/report.hpp"

namespace ortdiag::jobs {

using engines::Progress;

enum class DeviceChoice : uint8_t { Auto, Cuda, Cpu };

enum class EngineChoice : uint8_t {
  Auto,
  Builtin,
  OnnxRuntime,
  OnnxRuntimeIfItLoads,  // Otherwise the built-in one.
};

struct ProfileOptions : engines::SessionConfig {
  inputs::InputRequest inputs;
  // A dimension to try at each of several lengths. The report details the last.
  std::string swept_dim;
  std::vector<int64_t> swept_lengths;
  DeviceChoice device = DeviceChoice::Auto;
  EngineChoice engine = EngineChoice::Auto;
  std::string model_path;  // For the commands and the code that the report offers.
  // Whether to rank changes, and to show a decoder's prefill and a larger batch.
  bool advises = false;
};

// Runs the model on the engine that the options choose.
report::Report profile(const graph::Model& model, const ProfileOptions& options,
                       const Progress& progress);

// Places the model and works out its sizes, copies and costs. Nothing is run, and no input is made.
report::Report diagnose(const graph::Model& model, const ProfileOptions& options,
                        const Progress& progress);

// Adds the sizes that the model's metadata and its neighbouring files give. The notes say which.
Notes add_known_sizes(const graph::Model& model, ProfileOptions& options);

// The road from any engine to a report.
report::Report report_on(const engines::Observation& seen, const std::string& model_path = "");
report::Report report_on(engines::Session& session, const graph::Model& model,
                         const ProfileOptions& options);

std::string version();

}  // namespace ortdiag::jobs
