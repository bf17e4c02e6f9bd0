#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "ortdiag/core/text.hpp"
#include "ortdiag/report/report.hpp"
#include "page.hpp"

namespace ortdiag::report {
namespace {

using Style = Page::Style;

// A line of a table, which may stand for several nodes or copies.
struct Tally {
  std::string label;
  int64_t count = 0;
  double time = 0;
  graph::Work work;
};

// The costliest, then one line for all the others, so that the column still adds up.
std::vector<Tally> fold(std::vector<Tally> tallies, size_t most) {
  std::ranges::stable_sort(tallies, std::greater(), &Tally::time);
  if (tallies.size() <= most + 1) return tallies;
  Tally rest{fmt::format("[{} more]", tallies.size() - most)};
  for (const Tally& tally : tallies | std::views::drop(most)) {
    rest = {rest.label,
            rest.count + tally.count,
            rest.time + tally.time,
            {rest.work.flops + tally.work.flops, rest.work.bytes + tally.work.bytes}};
  }
  tallies.resize(most);
  tallies.push_back(rest);
  return tallies;
}

class TerminalReport {
 public:
  TerminalReport(const Report& report, bool colour)
      : report_(report), page_(colour), split_(report.estimate ? report.estimate->split : report.timing->split) {}

  std::string write() {
    heading();
    page_.blank_line();
    page_.paragraph("", report_.verdict, Style::Strong);
    page_.blank_line();
    latency();
    for (const auto section : {&TerminalReport::sweep, &TerminalReport::cpu_nodes, &TerminalReport::copies,
                               &TerminalReport::op_types, &TerminalReport::costliest_nodes}) {
      (this->*section)();
    }
    for (const findings::Finding& finding : report_.findings) write_finding(finding);
    return page_.text();
  }

 private:
  // With no GPU, the tables rank by the estimate.
  double ranked(const Times& times) const { return (report_.estimate ? times.estimated : times.measured).value_or(0); }
  std::string time_heading() const { return report_.estimate ? "estimated" : "measured"; }
  std::string share(double time) const { return format_share(time, split_.total); }

  void heading() {
    std::vector<std::string> inputs;
    inputs.reserve(report_.inputs.size());
    for (const Input& input : report_.inputs)
      inputs.push_back(fmt::format("{} {} {}", input.name, input.dtype, describe(input.shape)));
    page_.paragraph("", fmt::format("{} on ONNX Runtime {}, level {}{}", report_.model, report_.ort_release,
                                    report_.level, inputs.empty() ? "" : "; " + listed(inputs, 3)));
    for (const std::string& note : report_.notes) page_.paragraph("", note);
  }

  std::string describe_split() const {
    std::vector<std::string> parts;
    const auto add = [&](const char* label, double time, bool always) {
      if (always || time > 0) parts.push_back(fmt::format("{} {} ({})", label, format_time(time), share(time)));
    };
    add("GPU compute", split_.cuda_nodes, true);
    add("CPU nodes", split_.cpu_nodes, true);
    add("copies", split_.copies, true);
    add("idle", split_.idle, true);
    add("GPU work of no known node", split_.unattributed, false);
    add("ortdiag's own detours to the CPU", split_.detours, false);
    return fmt::to_string(fmt::join(parts, ", "));
  }

  void latency() {
    if (!report_.timing) {
      page_.paragraph("Estimate  ", fmt::format("{} on {} (choose with --gpu); nothing was run", format_time(split_.total), report_.estimate->gpu));
      return page_.paragraph("          ", describe_split());
    }
    const Timing& timing = *report_.timing;
    const Latency& latency = timing.latency;
    const std::string figures =
        latency.runs == 0 ? fmt::format("{} for the first run, the only one", format_time(latency.first_run))
                          : fmt::format("{} median of {} (p10 {}, p90 {}); first run {}", format_time(latency.median),
                                        counted(latency.runs, "run"), format_time(latency.p10),
                                        format_time(latency.p90), format_time(latency.first_run));
    if (report_.estimate) {
      page_.paragraph("CPU time  ", figures + "; measured");
      page_.paragraph("Estimate  ",
                      fmt::format("{} on {} (choose with --gpu)", format_time(split_.total), report_.estimate->gpu));
    } else {
      page_.paragraph("Latency   ", figures);
      page_.paragraph(
          "Traced    ",
          fmt::format("{} under {}; measured with ortdiag's kernels on {}", format_time(split_.total),
                      timing.tracer == backend::TraceSource::Cupti ? "CUPTI" : "CUDA events", timing.gpu.value_or("")));
    }
    page_.paragraph("          ", describe_split());
  }

  void sweep() {
    if (!report_.sweep) return;
    std::vector<Page::Row> rows{{report_.sweep->dim, time_heading(), "items per second"}};
    if (report_.estimate && report_.timing) rows[0].emplace_back("measured on the CPU");
    for (const SweepPoint& point : report_.sweep->points) {
      const double time = ranked(point.latency);
      rows.push_back({std::to_string(point.length), format_time(time),
                      fmt::format("{:.1f}", static_cast<double>(point.length) * 1e6 / time)});
      if (report_.estimate && report_.timing) rows.back().push_back(format_time(point.latency.measured.value_or(0)));
    }
    page_.blank_line();
    page_.table(rows, "<>>>");
  }

  void cpu_nodes() {
    constexpr size_t kMostReasons = 5;
    std::map<std::string, std::vector<const Node*>> by_reason;
    for (const Node& node : report_.nodes) {
      if (node.fallback) by_reason[node.fallback->detail].push_back(&node);
    }
    page_.blank_line();
    const int64_t on_cpu =
        std::ranges::count_if(report_.nodes, [](const Node& node) { return node.fallback.has_value(); });
    page_.line(fmt::format("CPU nodes: {} of {}", on_cpu, report_.nodes.size()), Style::Strong);
    for (const auto& [detail, nodes] : by_reason | std::views::take(kMostReasons)) {
      std::set<std::string> types;
      for (const Node* node : nodes) types.insert(node->op_type);
      const std::string which = nodes.size() == 1 ? fmt::format("{} '{}'", nodes[0]->op_type, nodes[0]->name)
                                                  : listed({types.begin(), types.end()});
      page_.paragraph(fmt::format("{:>4}  ", nodes.size()), fmt::format("{}: {}", which, detail));
    }
    if (by_reason.size() > kMostReasons)
      page_.line(fmt::format("      [{} more reasons, in the findings]", by_reason.size() - kMostReasons));
  }

  void copies() {
    std::vector<Tally> tallies;
    tallies.reserve(report_.copies.size());
    for (const Copy& copy : report_.copies) {
      const std::string kind =
          copy.site.kind == timeline::CopyKind::Internal ? "Memcpy" : std::string(name(copy.site.kind));
      tallies.push_back({fmt::format("{} ({}, to {})", copy.site.tensor.value_or("[unnamed]"), kind,
                                     copy.site.to_device ? "GPU" : "host"),
                         copy.site.count,
                         ranked(copy.time),
                         {0, static_cast<double>(copy.site.total_bytes)}});
    }
    page_.blank_line();
    if (tallies.empty()) return page_.line("Copies: none", Style::Strong);
    std::vector<Page::Row> rows{{"Copies", "per run", "bytes", time_heading(), "share"}};
    for (const Tally& tally : fold(tallies, 4)) {
      rows.push_back({tally.label, fmt::format("{}x", tally.count), format_bytes(tally.work.bytes),
                      format_time(tally.time), share(tally.time)});
    }
    page_.table(rows, "<>>>>");
  }

  std::string marked(const Node& node, const std::string& label) const {
    if (node.fallback) return label + " (CPU)";
    return report_.timing && report_.timing->gpu && !node.builtin_kernel ? label + " (detour)" : label;
  }

  void work_table(const char* title, const char* count_title, const std::vector<Tally>& tallies) {
    if (tallies.empty()) return;
    std::vector<Page::Row> rows{{title, count_title, time_heading(), "share", "memory traffic", "arithmetic"}};
    for (const Tally& tally : tallies) {
      rows.push_back({tally.label, std::to_string(tally.count), format_time(tally.time), share(tally.time),
                      format_bytes(tally.work.bytes), format_flops(tally.work.flops)});
    }
    page_.blank_line();
    page_.table(rows, "<>>>>>");
  }

  void op_types() {
    std::map<std::string, Tally> by_type;
    for (const Node& node : report_.nodes) {
      const std::string label = marked(node, node.op_type);
      Tally& tally = by_type[label];
      tally = {label,
               tally.count + 1,
               tally.time + ranked(node.time),
               {tally.work.flops + node.work.flops, tally.work.bytes + node.work.bytes}};
    }
    const auto tallies = by_type | std::views::values;
    work_table("Op types", "nodes", fold({tallies.begin(), tallies.end()}, 7));
  }

  void costliest_nodes() {
    constexpr size_t kShown = 3;
    std::vector<Tally> tallies;
    tallies.reserve(report_.nodes.size());
    for (const Node& node : report_.nodes) {
      const bool names_its_type = node.name.find(node.op_type) != std::string::npos;
      tallies.push_back({marked(node, names_its_type ? node.name : node.name + " " + node.op_type), node.calls,
                         ranked(node.time), node.work});
    }
    std::ranges::stable_sort(tallies, std::greater(), &Tally::time);
    tallies.resize(std::min(tallies.size(), kShown));
    work_table("Costliest nodes", "calls", tallies);
  }

  void write_finding(const findings::Finding& finding) {
    page_.blank_line();
    page_.line(fmt::format("{}: {}", name(finding.severity), finding.code),
               finding.severity == findings::Severity::Warning ? Style::Warning : Style::Strong);
    page_.paragraph("  ", finding.message);
    if (finding.code == "cpu-fallback") page_.paragraph("  Nodes: ", listed(finding.nodes, 3));
    for (const auto part : std::views::split(finding.remedy, '\n')) {
      const std::string text(part.begin(), part.end());
      text.starts_with("    ") ? page_.line(text, Style::Code) : page_.paragraph("  Remedy: ", text);
    }
  }

  const Report& report_;
  Page page_;
  Split split_;
};

}  // namespace

std::string to_terminal(const Report& report, bool colour) { return TerminalReport(report, colour).write(); }

}  // namespace ortdiag::report
