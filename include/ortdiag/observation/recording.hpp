// What the recorder saw of a program's sessions. Times are microseconds, and all are measured.
#pragma once
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "ortdiag/core/note.hpp"
#include "ortdiag/core/shape.hpp"
#include "ortdiag/observation/durations.hpp"

namespace ortdiag::observation {

constexpr const char* kCudaProvider = "CUDAExecutionProvider";
constexpr const char* kCpuProvider = "CPUExecutionProvider";

using Options = std::map<std::string, std::string>;

struct RecordedInput {
  std::string name;
  std::optional<Shape> shape;  // Empty for a sequence or a map.
  std::string device;

  bool operator==(const RecordedInput&) const = default;
};

// The runs that had the same shapes and binding.
struct RunGroup {
  // Empty for the group of all the shapes that were too many to note.
  std::optional<std::vector<RecordedInput>> inputs;
  std::string method;  // Of InferenceSession, such as "run_with_iobinding".
  bool has_outputs_on_gpu = false;
  std::filesystem::path values;  // A .npz file, if the inputs were saved.

  Durations first;     // A session's first run.
  Durations repeated;  // The run before had the same shapes,
  Durations changed;   // or other ones.
  Durations failed;
  Durations unprofiled;  // The repeated and changed ones that the recorder's tracing did not slow.

  Durations steady() const;
  // The unprofiled ones if there are any, and else all the steady ones.
  Durations typical() const;
  bool keeps_data_on_gpu() const;
};

struct TracedRun {
  size_t group = 0;
  int64_t begin = 0;  // Nanoseconds on the clock of ONNX Runtime's profiler.
  int64_t end = 0;
  uint32_t thread = 0;
  std::filesystem::path records;
  double program_time = 0;  // When it began, from the program's start.
};

struct SessionTrace {
  std::filesystem::path profile_prefix;  // Empty if the profiler was not on.
  int64_t origin = 0;                    // The time from which the profile counts.
  std::vector<TracedRun> runs;
  std::string why_not;
};

// An input that was the very array that an earlier run gave.
struct FedBack {
  size_t producer = 0;  // An index into Recording::setups.
  std::string output;
  std::string input;
  double bytes = 0;
};

struct RecordedModel {
  std::filesystem::path path;  // Empty for one that was given as bytes.
  std::filesystem::path copy;  // Empty unless the recorder kept one.
  uint64_t bytes = 0;
  int64_t stamp = 0;  // The file's time of last change in nanoseconds, or the bytes' checksum.
};

// The sessions that had the same model, providers and options.
struct SessionSetup {
  std::string name;  // No other setup has it.
  std::optional<RecordedModel> model;
  std::string python;
  std::string ort_version;
  std::vector<std::string> available_providers;
  std::optional<std::vector<std::string>> asked_providers;  // Unknown if it was made earlier.
  std::vector<std::string> providers;
  std::string fallback_error;  // What ONNX Runtime raised before it tried other providers.
  Options asked_cuda_options;
  std::map<std::string, Options> provider_options;  // With the defaults.
  Options session_options;
  Options run_options;
  Options environment;
  std::string gpu;
  int cuda_version = 0;

  Durations creation;
  int64_t most_alive = 0;  // At one time, added up over the processes.
  std::vector<RunGroup> groups;
  SessionTrace trace;
  std::vector<FedBack> fed_back;

  bool is_on_cuda() const { return !providers.empty() && providers.front() == kCudaProvider; }
  bool is_on_cpu() const { return !providers.empty() && providers.front() == kCpuProvider; }
  bool asked_for_cuda() const;
  // Over all the groups.
  Durations sum(Durations RunGroup::* kind) const;
  Durations steady() const;
  double run_time() const { return sum(&RunGroup::first).total + steady().total; }
  // The group that the model's report is about: the costliest one with known shapes, and a traced
  // one if there is any.
  std::optional<size_t> main_group() const;
};

// One call of ONNX Runtime, for the timeline.
struct RecordedCall {
  int64_t process = 0;
  int64_t thread = 0;
  std::string kind;
  std::optional<size_t> setup;
  double begin = 0;  // From the program's start.
  double duration = 0;
};

struct Recording {
  double total = 0;  // From the program's start to its end.
  int64_t processes = 0;
  std::vector<SessionSetup> setups;
  Durations failed_creations;
  std::vector<RecordedCall> calls;  // The first ones only.

  double busy = 0;      // While at least one call was under way.
  double recorder = 0;  // The part of that which was the recorder's own.
  double before_first_call = 0;
  double after_last_call = 0;
  Durations gaps;        // From the end of a run to the next call.
  double computing = 0;  // The CPU time of the calling threads in those gaps.
  Notes notes;
};

}  // namespace ortdiag::observation
