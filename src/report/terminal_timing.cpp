#include "terminal_timing.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "ortdiag/core/text.hpp"

namespace ortdiag::report {
namespace {

std::string split_in_words(const Report& report, const Split& split) {
  std::vector<std::string> parts;
  const auto add = [&](const char* label, double time, bool always) {
    if (!always && time <= 0) return;
    parts.push_back(
        fmt::format("{} {} ({})", label, format_time(time), format_share(time, split.total)));
  };
  const bool launches = has_launch_times(report);
  add(launches ? "launching CUDA nodes" : "GPU compute", split.cuda_nodes, true);
  add("CPU nodes", split.cpu_nodes, true);
  add("copies", split.copies, true);
  add(launches ? "waiting and the rest" : "idle", split.idle, true);
  add("GPU work of no known node", split.unattributed, false);
  add("ortdiag's own detours to the CPU", split.detours, false);
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string latency_in_words(const Latency& latency) {
  if (latency.runs == 0)
    return fmt::format("{} for the first run, the only one", format_time(latency.first_run));
  return fmt::format("{} median of {} (p10 {}, p90 {}); first run {}", format_time(latency.median),
                     counted(latency.runs, "run"), format_time(latency.p10),
                     format_time(latency.p90), format_time(latency.first_run));
}

void write_estimate(const Report& report, const Estimate& estimate, Page& page) {
  std::string range;
  if (estimate.range)
    range = fmt::format(", likely {} to {},", format_time(estimate.range->front()),
                        format_time(estimate.range->back()));
  page.paragraph("Estimate  ", fmt::format("{}{}{} on {} (choose with --gpu){}",
                                           is_estimate_whole(report) ? "" : "at least ",
                                           format_time(estimate.split.total), range, estimate.gpu,
                                           report.timing ? "" : "; nothing was run"));
}

void write_measured(const Report& report, const Timing& timing, Page& page) {
  const std::string figures = latency_in_words(timing.latency);
  if (report.estimate && timing.gpu)
    return page.paragraph("Latency   ", figures + "; " + source_in_words(timing));
  if (report.estimate) return page.paragraph("CPU time  ", figures + "; measured");
  page.paragraph("Latency   ", figures);
  const std::string total = format_time(timing.split.total);
  if (!timing.gpu) return page.paragraph("Mean      ", total + ", " + basis_in_words(report));

  const char* tracer = timing.tracer == backend::TraceSource::Cupti ? "CUPTI" : "CUDA events";
  const double overhead = timing.profiler_overhead.value_or(0);
  const std::string left_out =
      overhead > 0 ? fmt::format(", without {} that profiling added", format_time(overhead)) : "";
  page.paragraph("Traced    ", fmt::format("{} under {}{}; {}", total, tracer, left_out,
                                           source_in_words(timing)));
}

void write_outside_nodes(const Report& report, Page& page) {
  if (!report.timing || !report.timing->outside_nodes || is_cpu_session(report)) return;
  const auto [before, after] = *report.timing->outside_nodes;
  if (before + after < report.timing->split.total / 10) return;
  page.paragraph("Outside   ", fmt::format("{} before the first node (input copies), {} after the "
                                           "last (the wait for the GPU, and output copies)",
                                           format_time(before), format_time(after)));
}

void write_planning(const Report& report, Page& page) {
  std::map<std::string, double> by_type;
  double total = 0;
  for (const Node& node : report.nodes) {
    by_type[node.op_type] += node.planning.value_or(0);
    total += node.planning.value_or(0);
  }
  if (total == 0) return;
  const auto& [type, time] =
      *std::ranges::max_element(by_type, {}, [](const auto& entry) { return entry.second; });
  page.paragraph("Planning  ",
                 fmt::format("{} more in the first run's nodes, {} of it in {}; measured",
                             format_time(total), format_share(time, total), type));
}

}  // namespace

void write_timing(const Report& report, Page& page) {
  if (report.timing) write_measured(report, *report.timing, page);
  if (report.estimate) write_estimate(report, *report.estimate, page);
  page.paragraph("          ", split_in_words(report, *ranked_split(report)));
  write_outside_nodes(report, page);
  write_planning(report, page);
  if (const auto& memory = report.memory) {
    page.paragraph("Memory    ", fmt::format("{}{} at the peak, of the GPU's {}; {}",
                                             memory->is_whole ? "" : "at least ",
                                             format_bytes(static_cast<double>(memory->peak_bytes)),
                                             format_bytes(static_cast<double>(memory->gpu_bytes)),
                                             memory->is_measured ? "measured" : "estimated"));
  }
  if (report.timing && !report.timing->provider_options.empty()) {
    std::vector<std::string> options;
    for (const auto& [key, value] : report.timing->provider_options)
      options.push_back(fmt::format("{}={}", key, value));
    page.paragraph("Options   ", fmt::to_string(fmt::join(options, " ")));
  }
}

}  // namespace ortdiag::report
