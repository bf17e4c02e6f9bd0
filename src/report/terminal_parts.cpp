#include "terminal_parts.hpp"

#include <fmt/format.h>

#include <ranges>

#include "advice.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::report {

std::string time_heading(const Report& report) {
  return has_launch_times(report) ? "host time" : std::string(basis(report));
}

void write_heading(const Report& report, Page& page) {
  std::vector<std::string> inputs;
  for (const Input& input : report.inputs) {
    const std::string shape = input.is_shape_known ? format_shape(input.shape) : "of unknown shape";
    inputs.push_back(fmt::format("{} {} {}", input.name, input.dtype, shape));
  }
  std::string text = report.model;
  if (!report.ort_release.empty())
    text += fmt::format(" on ONNX Runtime {}, level {}", report.ort_release, report.level);
  if (!inputs.empty()) text += "; " + listed(inputs, 3);
  page.paragraph("", text);
}

void write_note(const Note& note, Page& page) {
  page.paragraph("", note.to_text(), note.is_warning() ? Page::Style::Warning : Page::Style::Plain);
}

void write_change(const RankedChange& change, size_t number, Page& page) {
  page.paragraph(fmt::format("{}. ", number), change_in_words(change));
  if (!change.command.empty()) page.line("     " + change.command, Page::Style::Code);
}

void write_labelled(const std::string& label, const std::string& text, Page& page) {
  page.paragraph(fmt::format("{:<10}", label), text);
}

void write_sweep_table(const Report& report, Page& page) {
  if (!report.sweep) return;
  const std::string& dim = report.sweep->dim;
  const bool has_both = report.estimate && report.timing;
  std::vector<Page::Row> rows{
      {dim, time_heading(report), (dim == "batch" ? "items" : dim) + " per second"}};
  if (has_both) rows[0].emplace_back(ran_on_host(report) ? "measured on the CPU" : "measured");
  for (const SweepPoint& point : report.sweep->points) {
    const double time = ranked_time(report, point.latency).value_or(0);
    rows.push_back({std::to_string(point.length), format_time(time),
                    fmt::format("{:.1f}", static_cast<double>(point.length) * 1e6 / time)});
    if (has_both) rows.back().push_back(format_time(point.latency.measured.value_or(0)));
  }
  // A run does not go through a cache's tokens as it does through a batch.
  for (Page::Row& row : rows) {
    if (dim.find("past") != std::string::npos) row.erase(row.begin() + 2);
  }
  page.blank_line();
  page.table(rows, "<>>>");
}

void write_whole_finding(const findings::Finding& finding, Page& page) {
  page.blank_line();
  page.line(fmt::format("{}: {}", name(finding.severity), finding.code),
            finding.severity == Severity::Info ? Page::Style::Strong : Page::Style::Warning);
  page.paragraph("  ", finding.message);
  if (findings::lists_nodes(finding)) page.paragraph("  Nodes: ", listed(finding.nodes, 3));
  for (const auto part : std::views::split(finding.remedy.text, '\n')) {
    const std::string text(part.begin(), part.end());
    if (text.starts_with("    ")) {
      page.line(text, Page::Style::Code);
    } else {
      page.paragraph("  Remedy: ", text);
    }
  }
}

}  // namespace ortdiag::report
