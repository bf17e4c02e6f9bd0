// What ortdiag and its runner say to each other. The runner is the child process that holds the
// user's ONNX Runtime. Each request gets one reply: its result, or ONNX Runtime's error.
#pragma once
#include <map>
#include <nlohmann/json.hpp>

#include "ortdiag/inputs/inputs.hpp"
#include "ortdiag/trace/library.hpp"

// A tensor's bytes travel as they are, not as a list of numbers.
template <>
struct nlohmann::adl_serializer<std::vector<std::byte>> {
  static void to_json(json& message, const std::vector<std::byte>& bytes) {
    const auto* first = reinterpret_cast<const uint8_t*>(bytes.data());
    message = json::binary(std::vector<uint8_t>(first, first + bytes.size()));
  }
  static void from_json(const json& message, std::vector<std::byte>& bytes) {
    const auto view = std::as_bytes(std::span(message.get_binary()));
    bytes.assign(view.begin(), view.end());
  }
};

namespace ortdiag {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tensor, dtype, shape, data)
}

namespace ortdiag::inputs {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Feed, name, tensor, is_sequence, word)
}

namespace ortdiag::runner {

using Message = nlohmann::json;

enum class Command : uint8_t {
  Load,         // The library's path. Gives its version.
  Configure,    // ProviderOptions. This is where the CUDA provider is loaded.
  Open,         // A SessionRequest. With no Configure before it, the session is on the CPU.
  Feed,         // The `feeds`, and whether to bind them and the outputs `on_device`.
  Run,          // A RunRequest. Gives Runs.
  StartTrace,   // Gives why CUPTI cannot be used, or "".
  FinishTrace,  // Ends ONNX Runtime's profile too. Gives a TraceResult.
  Outputs,      // Gives the tensors of the last run.
  ReadMachine,  // Gives a Machine.
};

using ProviderOptions = std::map<std::string, std::string>;

struct SessionRequest {
  std::string model;
  std::string data_folder;  // If empty, external data is beside the model.
  int level = 0;            // A placement::Level.
  int threads = 0;
  std::string profile_prefix;  // If empty, the profiler stays off.
  std::string saved_model;     // Where the optimized graph goes, if anywhere.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SessionRequest, model, data_folder, level, threads,
                                   profile_prefix, saved_model)

// One run is always made. No further one starts if it would end after `seconds`.
struct RunRequest {
  int count = 1;
  double seconds = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunRequest, count, seconds)

struct Runs {
  std::vector<double> latencies;  // Microseconds.
  double busy_cores = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Runs, latencies, busy_cores)

struct TraceResult {
  std::string profile;              // The file that ONNX Runtime wrote.
  backend::Nanoseconds origin = 0;  // The time from which that file counts.
  uint32_t thread = 0;              // The one that made the runs.
  trace::Records gpu;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TraceResult, profile, origin, thread, gpu)

struct Machine {
  std::string gpu;
  std::string libraries;
  size_t total_bytes = 0;
  size_t session_bytes = 0;  // What the GPU holds now, over what it held before the session.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Machine, gpu, libraries, total_bytes, session_bytes)

}  // namespace ortdiag::runner
