#include "ortdiag/report/report.hpp"

#include <algorithm>
#include <cmath>

namespace ortdiag::report {

std::string_view name(timeline::CopyKind kind) {
  switch (kind) {
    case timeline::CopyKind::Input: return "input";
    case timeline::CopyKind::Output: return "output";
    case timeline::CopyKind::Internal: return "internal";
    case timeline::CopyKind::Implicit: return "implicit";
  }
  return "";
}

std::string_view name(Severity severity) {
  if (severity == Severity::Error) return "error";
  return severity == Severity::Warning ? "warning" : "info";
}

bool is_real_fallback(const Node& node) {
  using enum placement::Reason;
  const placement::Reason reason = node.fallback ? node.fallback->reason : ShapeArithmetic;
  return reason != ShapeArithmetic && reason != InsertedCast && reason != CpuOptimization;
}

int64_t count_memcpy_nodes(const Report& report) {
  const auto is_memcpy = [](const Copy& copy) {
    return copy.site.kind == timeline::CopyKind::Internal;
  };
  return std::ranges::count_if(report.copies, is_memcpy);
}

std::string_view basis(const Report& report) {
  return report.estimate ? "estimated" : (report.timing ? "measured" : "");
}

std::string source_in_words(const Timing& timing) {
  return "measured " + timing.source.method + (timing.gpu ? " on " + *timing.gpu : "");
}

std::string basis_in_words(const Report& report) {
  if (report.estimate) return "estimated for " + report.estimate->gpu;
  return report.timing ? source_in_words(*report.timing) : "not timed";
}

std::optional<double> ranked_time(const Report& report, const Times& times) {
  const std::optional<double> time = report.estimate ? times.estimated : times.measured;
  // To the nanosecond, as it is saved, so that near ties keep their order in a saved report.
  return time ? std::optional(std::round(*time * 1e3) / 1e3) : std::nullopt;
}

const Split* ranked_split(const Report& report) {
  return report.estimate ? &report.estimate->split
                         : (report.timing ? &report.timing->split : nullptr);
}

double ranked_latency(const Report& report) {
  if (report.estimate) return report.estimate->split.total;
  return report.timing ? report.timing->latency.median : 0;
}

bool is_estimate_whole(const Report& report) {
  const auto has_time = [](const Node& node) { return node.calls == 0 || node.time.estimated; };
  return !report.estimate || std::ranges::all_of(report.nodes, has_time);
}

bool ran_on_host(const Report& report) {
  return report.timing && report.timing->source.basis == timeline::TimeBasis::Cpu &&
         report.estimate;
}

bool has_launch_times(const Report& report) {
  return report.timing && report.timing->source.basis == timeline::TimeBasis::LaunchOnly;
}

bool is_cpu_session(const Report& report) {
  return report.timing && report.timing->source.basis == timeline::TimeBasis::Cpu &&
         !report.estimate;
}

}  // namespace ortdiag::report
