#pragma once
#include "ortdiag/jobs/profile.hpp"

namespace ortdiag::jobs {

struct SessionTarget {
  const graph::Model* model;
  ProfileOptions options;
  Progress progress;
};

using Sessions = std::vector<std::unique_ptr<engines::Session>>;

struct Opened {
  Sessions sessions;
  Notes notes;                // Why the engine is not the one that the user might expect.
  std::optional<Note> offer;  // The other engine, if that could serve too.
};

// Chooses the engine for each. Those that leave the choice open all get the same one. A lone
// target whose CUDA provider does not load gets an estimate that says so. With several, that
// throws EnvironmentError.
Opened open_sessions(const std::vector<SessionTarget>& targets);

// The user's ONNX Runtime, or else the built-in executor on a GPU, as far as the options allow.
// Null, with the reason, if there is no GPU and the options do not insist on one.
struct GpuEngine {
  std::unique_ptr<engines::Engine> engine;
  bool takes_provider_options = false;
  std::string why_none;
};
GpuEngine open_gpu_engine(const SessionTarget& target);

}  // namespace ortdiag::jobs
