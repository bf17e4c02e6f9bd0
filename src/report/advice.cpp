#include "advice.hpp"

#include <fmt/format.h>

#include "ortdiag/core/text.hpp"

namespace ortdiag::report {
namespace {

std::string step_in_words(const Report& report, const GenerationStep& step) {
  const double time = ranked_time(report, step.latency).value_or(0);
  const std::string past = step.past_tokens > 0 ? fmt::format(" after {}", step.past_tokens) : "";
  return fmt::format("{} for {}{}, or {:.0f} tokens/s; {}", format_time(time),
                     counted(step.new_tokens, "token"), past,
                     1e6 * static_cast<double>(step.new_tokens) / time, basis(report));
}

}  // namespace

std::string changes_heading(const Report& report) {
  const std::vector<RankedChange>& changes = report.changes.value();
  if (changes.empty() && !is_estimate_whole(report))
    return "No change gains 5% on the sizes that are known without a run. `ortdiag tune` measures "
           "them on a GPU.";
  if (changes.empty()) return "No change that ortdiag tried is estimated to gain 5%.";
  return fmt::format("What to change, from {} now ({})", format_time(changes[0].before),
                     changes[0].basis);
}

std::string change_in_words(const RankedChange& change) {
  const double speed_up = change.before / change.after;
  std::string text = fmt::format("{}, {:.{}f}x as fast: {}.", format_time(change.after), speed_up,
                                 speed_up < 2 ? 2 : 1, change.title);
  for (const std::string& condition : change.conditions) text += " " + condition;
  return text;
}

std::vector<LabelledLine> generation_lines(const Report& report) {
  const auto& generation = report.generation;
  if (!generation) return {};
  std::vector<LabelledLine> lines;
  if (generation->prefill)
    lines.push_back({"Prefill", step_in_words(report, *generation->prefill)});
  lines.push_back(
      {"Decode", fmt::format("{}. The cache holds {}.", step_in_words(report, generation->decode),
                             format_bytes(generation->cache_bytes))});
  return lines;
}

std::optional<LabelledLine> batching_line(const Report& report) {
  const auto& batching = report.batching;
  if (!batching) return std::nullopt;
  return LabelledLine{"Batch",
                      fmt::format("{} per sample at a batch of {}, against {} at {}; estimated",
                                  format_time(batching->per_sample_then), batching->larger_batch,
                                  format_time(batching->per_sample), batching->batch)};
}

std::vector<LabelledLine> throughput_lines(const Report& report) {
  std::vector<LabelledLine> lines = generation_lines(report);
  if (const std::optional<LabelledLine> line = batching_line(report)) lines.push_back(*line);
  return lines;
}

}  // namespace ortdiag::report
