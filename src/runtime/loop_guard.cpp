#include "loop_guard.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdlib>

#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/inputs/memory.hpp"

namespace ortdiag::runtime {
namespace {

using namespace std::chrono_literals;

// docs/limits.md states these. Exporters write a `while` loop with a trip count of 2^63 - 1.
constexpr int64_t kMostTrustedIterations = 100'000;
constexpr double kDefaultSeconds = 20;
constexpr const char* kSecondsVariable = "ORTDIAG_LOOP_SECONDS";

double allowed_seconds() {
  const char* text = std::getenv(kSecondsVariable);
  if (!text || !*text) return kDefaultSeconds;
  char* end = nullptr;
  const double seconds = std::strtod(text, &end);
  if (*end == '\0' && seconds > 0) return seconds;
  throw InputError(
      fmt::format("{} is '{}'; set it to a number of seconds, such as 60", kSecondsVariable, text));
}

std::vector<std::string> open_ended_loops(const graph::Graph& graph, std::span<const Feed> feeds) {
  const auto is_loop = [](const graph::Node& node) { return node.op.is("Loop"); };
  if (std::ranges::none_of(graph.nodes(), is_loop)) return {};
  std::map<std::string, Shape> given;
  for (const Feed& feed : feeds) {
    if (!feed.is_sequence) given[feed.name] = feed.tensor.shape;
  }
  const graph::Shapes shapes = graph::infer_shapes(graph, given);
  std::vector<std::string> names;
  for (graph::NodeId id = 0; id < graph.nodes().size(); ++id) {
    if (!is_loop(graph.node(id))) continue;
    const auto iterations = shapes.trip_counts.find(id);
    if (iterations == shapes.trip_counts.end() ||
        iterations->second.most.constant().value_or(INT64_MAX) > kMostTrustedIterations)
      names.push_back("'" + graph::user_name(graph.node(id).name) + "'");
  }
  return names;
}

}  // namespace

LoopGuard::LoopGuard(const graph::Graph& graph, std::span<const Feed> feeds, Ort::RunOptions& run)
    : loops_(open_ended_loops(graph, feeds)) {
  if (loops_.empty()) return;
  seconds_ = allowed_seconds();
  watcher_ = std::jthread([this, &run](const std::stop_token& stop) {
    watch(stop, run);
    run.UnsetTerminate();  // The run may have ended by itself just as it was told to.
  });
}

void LoopGuard::watch(const std::stop_token& stop, Ort::RunOptions& run) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds_);
  const size_t most_bytes = std::max(inputs::resident_bytes(), inputs::host_memory_bytes() / 2) +
                            inputs::host_memory_bytes() / 4;
  std::mutex mutex;
  std::condition_variable_any wake;
  std::unique_lock lock(mutex);
  while (!wake.wait_for(lock, stop, 50ms, [&] { return stop.stop_requested(); })) {
    if (excess_ != Excess::None) continue;
    if (inputs::resident_bytes() > most_bytes) excess_ = Excess::Memory;
    if (std::chrono::steady_clock::now() > deadline) excess_ = Excess::Time;
    if (excess_ != Excess::None) run.SetTerminate();
  }
}

void LoopGuard::explain_failure() const {
  if (excess_ == Excess::None) return;
  const bool by_time = excess_ == Excess::Time;
  throw InputError(fmt::format(
      "a run was stopped {}, since Loop {} may never end on these inputs; give real ones with "
      "--input{}",
      by_time ? fmt::format("at the limit of {:g} s", seconds_) : "before it filled the memory",
      listed(loops_, 3),
      by_time ? fmt::format(", or allow more time with {}", kSecondsVariable) : ""));
}

}  // namespace ortdiag::runtime
