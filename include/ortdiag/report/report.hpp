// The result of a job, with no tie to the model that it came from. docs/json.md describes each
// field.
#pragma once
#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ortdiag/findings/findings.hpp"

namespace ortdiag::report {

constexpr int kSchemaVersion = 1;

using observation::Input;
using observation::Latency;
using observation::SelfCheck;
using observation::Timing;
using timeline::Split;

// Microseconds per run: as the engine measured it, and as estimated for a GPU where there was none.
struct Times {
  std::optional<double> measured;
  std::optional<double> estimated;
};

struct Node {
  std::string name;
  std::string op_type;
  std::optional<placement::Fallback> fallback;  // Empty on CUDA.
  bool builtin_kernel = false;
  std::optional<std::string> parent;
  std::vector<std::string> origins;
  int64_t calls = 0;
  std::optional<Shape> output_shape;
  graph::Work work;
  Times time;
  std::map<std::string, double> kernels;
  bool is_count_known = true;  // Without a run, `calls` may be a guess,
  bool is_work_known = true;   // and `work` incomplete.
  // Only where ONNX Runtime itself ran the node. It may name others than CUDA and the CPU.
  std::string provider;
  // What ran it on a GPU. The time of a kernel of ortdiag's own is only a guide to that of ONNX
  // Runtime's.
  std::vector<std::string> library_calls;
  bool has_own_kernel = false;
  std::optional<observation::Effort> effort;
  std::optional<double> planning;  // How much longer it took in the first run.
};

struct Copy {
  timeline::Copy site;
  std::optional<std::string> node;  // The If, Loop or Scan that makes an implicit copy.
  Times time;
  std::optional<std::string> producer;
  std::vector<std::string> consumers;
  std::optional<std::string> root_cause;          // The node to change if this copy is to go.
  std::optional<std::string> loop;                // The innermost Loop or Scan that repeats it.
  std::optional<std::vector<std::string>> shape;  // Expressions over the inputs' dynamic axes.
  bool is_count_known = true;
};

// CPU nodes that feed each other, with the Memcpy nodes around them.
struct Island {
  std::vector<size_t> nodes;   // Indices into Report::nodes.
  std::vector<size_t> copies;  // Indices into Report::copies.
  // Producer and consumer, as indices into Report::nodes. One may be on CUDA.
  std::vector<std::pair<size_t, size_t>> edges;
  bool is_shape_arithmetic = false;
};

struct Estimate {
  std::string gpu;
  Split split;
  std::optional<std::array<double, 2>> range;  // In which a measured time would likely fall.
};

struct SweepPoint {
  int64_t length = 0;
  Times latency;
};

struct Sweep {
  std::string dim;
  std::vector<SweepPoint> points;
};

// A change that was tried, with the run's microseconds before and after it.
struct RankedChange {
  std::string title;
  std::vector<std::string> parts;
  std::vector<std::string> conditions;
  std::string command;
  std::string code;
  double before = 0;
  double after = 0;
  std::string basis;
  bool changes_results = false;
};

// A larger batch, by the estimated microseconds for each sample.
struct Batching {
  int64_t batch = 0;
  double per_sample = 0;
  int64_t larger_batch = 0;
  double per_sample_then = 0;
};

struct GenerationStep {
  int64_t new_tokens = 0;
  int64_t past_tokens = 0;
  Times latency;
};

// Of a decoder with a cache.
struct Generation {
  std::optional<GenerationStep> prefill;
  GenerationStep decode;
  double cache_bytes = 0;
};

// One typical run, for the trace. Times are microseconds from its start.
struct Span {
  enum class Track : uint8_t { Host, Gpu, Copies };
  Track track = Track::Host;
  std::string name;
  std::string category;
  std::string detail;
  double begin = 0;
  double end = 0;
  std::optional<size_t> cause;  // The host span that issued it.
};

struct Report {
  std::string tool_version;
  std::string model;
  std::string ort_release;
  std::string ort_library;
  std::string level;
  std::optional<std::string> provider_failure;  // Why the user's CUDA provider does not load.
  std::vector<Input> inputs;
  std::map<std::string, int64_t> defaulted_dims;
  std::string verdict;
  Notes notes;
  std::vector<Node> nodes;
  std::vector<Copy> copies;
  std::vector<findings::Finding> findings;
  std::vector<Island> islands;
  std::optional<Timing> timing;  // Empty if nothing ran.
  std::optional<Estimate> estimate;
  std::optional<observation::Memory> memory;
  std::optional<SelfCheck> self_check;
  std::optional<Sweep> sweep;
  std::optional<std::vector<RankedChange>> changes;  // Best first. Unset if none were tried.
  std::optional<Batching> batching;
  std::optional<Generation> generation;
  std::vector<Span> spans;
};

// The model's name and the tool's version are left to the caller.
Report build(const findings::Evidence& evidence, std::vector<findings::Finding> findings);

std::string_view name(timeline::CopyKind kind);
std::string_view name(Severity severity);

// On the CPU, and neither shape arithmetic nor a node that ONNX Runtime added around a fallback.
bool is_real_fallback(const Node& node);
int64_t count_memcpy_nodes(const Report& report);

// What the times that rank nodes and findings are: "estimated", "measured" or, with neither, "".
std::string_view basis(const Report& report);
// The same in a phrase that names the engine and the card.
std::string basis_in_words(const Report& report);
std::string source_in_words(const Timing& timing);
// The estimate if there is one, since the times that were measured beside it are a CPU's.
std::optional<double> ranked_time(const Report& report, const Times& times);
const Split* ranked_split(const Report& report);
// The run's microseconds: the estimate if there is one, and else the median latency.
double ranked_latency(const Report& report);
// Whether every node that runs has a size, and so a time.
bool is_estimate_whole(const Report& report);
// Whether the host back end stood in for a GPU, so that what was measured is a CPU's time.
bool ran_on_host(const Report& report);
// Whether the times of CUDA nodes are only what it took the host to launch them.
bool has_launch_times(const Report& report);
// Whether it is the profile of a session that did not use CUDA at all.
bool is_cpu_session(const Report& report);

// Throws InputError, which calls the text by `file_name`.
Report from_json(std::string_view text, const std::string& file_name);

std::string to_json(const Report& report);
// Throws InputError if the report holds no run.
std::string to_chrome_trace(const Report& report);
std::string to_html(const Report& report);
std::string to_markdown(const Report& report);
// All of it.
std::string to_terminal(const Report& report, bool colour);
// What matters most, in kScreenLines lines or fewer.
constexpr size_t kScreenLines = 30;
std::string to_first_screen(const Report& report, bool colour);
// A row for each model, the worst first.
std::string to_overview(std::span<const Report> reports, bool colour);
// Whether the first belongs before the second in that table.
bool is_worse(const Report& report, const Report& other);

}  // namespace ortdiag::report
