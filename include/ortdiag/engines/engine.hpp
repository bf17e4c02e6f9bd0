// An engine is a source of times. It opens a session on a model, which gives observations.
#pragma once
#include <filesystem>
#include <functional>

#include "ortdiag/backend/cuda_module.hpp"
#include "ortdiag/observation/observation.hpp"
#include "ortdiag/runtime/executor.hpp"

namespace ortdiag::engines {

using observation::Observation;

// Told what is about to be done.
using Progress = std::function<void(const std::string& stage)>;

struct Schedule {
  int warmup = 10;
  int runs = 50;
  double budget_seconds = 10;  // No further run starts if it would end later than this.
};

// When the outputs are compared with those of a plain run on the CPU.
enum class CheckOutputs : uint8_t { Never, OnGpu, Always };

// Which ONNX Runtime is the user's own, and how to run it.
struct RuntimeChoice {
  std::string python;             // Empty for the first on the PATH.
  std::filesystem::path library;  // If there is one, no Python is asked.
  std::map<std::string, std::string> provider_options;
  double timeout_seconds = 180;  // For one step, such as opening the session or a run.
};

struct SessionConfig {
  std::string release{placement::kDefaultRelease};
  placement::Level level = placement::Level::All;
  runtime::Io io = runtime::Io::Host;
  Schedule schedule;
  backend::CudaOptions cuda;
  RuntimeChoice runtime;
  CheckOutputs self_check = CheckOutputs::OnGpu;
  std::string estimated_gpu = timeline::kDefaultGpu;
  std::filesystem::path ort_library;  // Empty for the one that comes with ortdiag.
  int threads = 0;                    // Zero for ONNX Runtime's default.
};

class Session {
 public:
  virtual ~Session() = default;
  // Throws InputError if the model rejects the inputs.
  virtual Observation observe(const inputs::InputRequest& request, CheckOutputs check) = 0;
  // Gets ready to run on those inputs, and observes nothing. They must outlive the session.
  virtual void start(const std::vector<inputs::Feed>& /*feeds*/) {}
  // Runs once more on the last inputs, and gives the latency in microseconds, if it runs at all.
  virtual std::optional<double> run() { return std::nullopt; }
  // Those of the last run. Empty if nothing real was computed.
  virtual std::optional<std::vector<Tensor>> outputs() { return std::nullopt; }
  // Whether some node would run on the CPU here, though ONNX Runtime has it on CUDA.
  virtual bool takes_detours() const { return false; }
};

class Engine {
 public:
  virtual ~Engine() = default;
  // The session may outlive the engine and the arguments.
  virtual std::unique_ptr<Session> open(const graph::Model& model, const SessionConfig& config,
                                        const Progress& progress) = 0;
};

// Runs nothing: it replays the placed graph on a described card. If it stands in for the user's
// ONNX Runtime, it is told why.
std::unique_ptr<Engine> estimate_engine(std::optional<observation::ProviderFailure> failure = {});

// A session of that engine, on a model that any engine has placed.
std::unique_ptr<Session> open_estimate(std::shared_ptr<const observation::PlacedModel> model,
                                       const SessionConfig& config, const Progress& progress);

// What that engine gives for one run, in microseconds. `shapes` are those of the placed graph.
double estimate_time(const placement::Placement& placed, const graph::Shapes& shapes,
                     const timeline::Gpu& card);

// ortdiag's own executor, on a GPU or with the host standing in for one.
std::unique_ptr<Engine> builtin_engine(std::shared_ptr<backend::CudaBackend> gpu);
std::unique_ptr<Engine> host_engine(const std::string& why_no_gpu);

// The user's own ONNX Runtime, in a child process. Throws EnvironmentError unless its CUDA provider
// works.
std::unique_ptr<Engine> onnxruntime_engine(const RuntimeChoice& choice);

// What ONNX Runtime's profiler wrote. The model, which may be null, adds reasons and edges.
Observation read_ort_profile(const std::filesystem::path& file, const graph::Model* model,
                             const SessionConfig& config, const Progress& progress);

// Loads the ONNX Runtime that places models and computes references, once for the process.
void load_library(const SessionConfig& config);

}  // namespace ortdiag::engines
