// A summary that fits a pull request's comment: its length does not grow with the model.
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "advice.hpp"
#include "markdown_page.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/report/report.hpp"
#include "program_words.hpp"

namespace ortdiag::report {
namespace {

void write_counts(MarkdownPage& page, const Report& report) {
  const auto on_cpu = std::ranges::count_if(
      report.nodes, [](const Node& node) { return node.fallback.has_value(); });
  const int64_t memcpys = count_memcpy_nodes(report);
  std::vector<std::string> facts{fmt::format("{} of {} on the CPU, and {}.", on_cpu,
                                             counted(std::ssize(report.nodes), "node"),
                                             counted(memcpys, "Memcpy node"))};
  if (!report.ort_release.empty())
    facts.push_back(fmt::format("Placed as ONNX Runtime {} does at level {}.", report.ort_release,
                                report.level));
  std::vector<std::string> inputs;
  for (const Input& input : report.inputs)
    inputs.push_back(
        fmt::format("{} {}", input.name,
                    input.is_shape_known ? format_shape(input.shape) : "of unknown shape"));
  if (!inputs.empty()) facts.push_back(fmt::format("Inputs: {}.", listed(inputs, 3)));
  if (report.timing && !ran_on_host(report) && report.timing->latency.runs > 0) {
    const Latency& latency = report.timing->latency;
    facts.push_back(fmt::format("Latency, measured: {} median of {} (p10 {}, p90 {}).",
                                format_time(latency.median), counted(latency.runs, "run"),
                                format_time(latency.p10), format_time(latency.p90)));
  }
  for (const auto& [label, text] : throughput_lines(report))
    facts.push_back(fmt::format("{}: {}", label, text));
  for (const Note& note : report.notes) facts.push_back(note.to_text());
  page.list(facts);
}

void write_changes(MarkdownPage& page, const Report& report) {
  if (!report.changes) return;
  page.paragraph(changes_heading(report));
  size_t number = 0;
  for (const RankedChange& change : *report.changes | std::views::take(3)) {
    const std::string text = fmt::format("Change {}: {}", ++number, change_in_words(change));
    page.paragraph(change.code.empty()
                       ? text
                       : fmt::format("{} `--code {}` prints its Python.", text, number));
    if (!change.command.empty()) page.code({change.command});
  }
}

void write_split(MarkdownPage& page, const Report& report, const Split& split) {
  std::vector<MarkdownPage::Row> rows{{"Time per run, " + basis_in_words(report), "time", "share"}};
  const auto add = [&](const char* label, double time) {
    if (time > 0) rows.push_back({label, format_time(time), format_share(time, split.total)});
  };
  add(has_launch_times(report) ? "launching CUDA nodes" : "GPU compute", split.cuda_nodes);
  add("CPU nodes", split.cpu_nodes);
  add("copies", split.copies);
  add(has_launch_times(report) ? "waiting, and the rest" : "idle", split.idle);
  add("GPU work of no known node", split.unattributed);
  add("ortdiag's own detours to the CPU", split.detours);
  const bool is_whole = std::ranges::all_of(report.nodes, [&](const Node& node) {
    return node.calls == 0 || ranked_time(report, node.time);
  });
  add(is_whole ? "total" : "total, without the sizes that only a run can tell", split.total);
  page.table(rows, "<>>");
}

void write_sweep(MarkdownPage& page, const Report& report) {
  std::vector<MarkdownPage::Row> rows{
      {report.sweep->dim, "time per run, " + basis_in_words(report)}};
  for (const SweepPoint& point : report.sweep->points)
    rows.push_back({std::to_string(point.length),
                    format_time(ranked_time(report, point.latency).value_or(0))});
  page.table(rows, "<>");
}

void write_finding(MarkdownPage& page, const findings::Finding& finding) {
  page.heading(3, fmt::format("{}: {}", name(finding.severity), finding.code));
  page.paragraph(finding.message);
  if (findings::lists_nodes(finding)) page.paragraph("Nodes: " + listed(finding.nodes, 3));
  constexpr size_t kMostCodeLines = 30;
  std::vector<std::string> code;
  for (const auto part : std::views::split(finding.remedy.text, '\n')) {
    const std::string line(part.begin(), part.end());
    if (!line.starts_with("    ")) {
      page.code(std::exchange(code, {}));
      page.paragraph(line);
    } else if (code.size() <= kMostCodeLines) {
      code.push_back(code.size() < kMostCodeLines ? line.substr(4)
                                                  : "# The full report has the rest.");
    }
  }
  page.code(code);
}

}  // namespace

std::string to_markdown(const Report& report) {
  constexpr size_t kMostFindings = 12;
  MarkdownPage page;
  page.heading(2, "ortdiag: " + report.model);
  page.strong(report.verdict);
  write_changes(page, report);
  write_counts(page, report);
  if (const Split* split = ranked_split(report)) write_split(page, report, *split);
  if (report.sweep) write_sweep(page, report);

  bool folded = false;
  for (const findings::Finding& finding : report.findings | std::views::take(kMostFindings)) {
    if (finding.severity == Severity::Info && !std::exchange(folded, true))
      page.begin_details("Findings that are not warnings");
    write_finding(page, finding);
  }
  if (folded) page.end_details();
  if (report.findings.size() > kMostFindings)
    page.paragraph(
        fmt::format("The full report has {} more.", report.findings.size() - kMostFindings));
  return page.text();
}

std::string to_markdown(const ProgramReport& report) {
  constexpr size_t kMostRows = 12;
  MarkdownPage page;
  page.heading(2, "ortdiag record");
  page.strong(program_heading(report));
  if (!report.notes.empty()) page.list(to_texts(report.notes));
  page.table(program_time_rows(report, kMostRows), kProgramTimeAlignments);
  page.paragraph(program_changes_heading(report));
  for (const ProgramChange& change : report.changes | std::views::take(3)) {
    page.paragraph(program_change_in_words(change, report));
    if (change.command) page.code({*change.command});
  }
  for (const SessionFinding& finding : report.findings | std::views::take(kMostRows))
    write_finding(page, as_finding(finding));
  return page.text();
}

}  // namespace ortdiag::report
