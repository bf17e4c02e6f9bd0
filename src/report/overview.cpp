// The table above the reports of several models.
#include <fmt/format.h>

#include <algorithm>

#include "ortdiag/core/text.hpp"
#include "ortdiag/report/report.hpp"
#include "page.hpp"

namespace ortdiag::report {
namespace {

bool has_error(const Report& report) {
  return std::ranges::count(report.findings, Severity::Error, &findings::Finding::severity) > 0;
}

Page::Row overview_row(const Report& report) {
  const bool has_change = report.changes && !report.changes->empty();
  const bool has_warning = !report.findings.empty() && report.findings[0].severity > Severity::Info;
  return {report.model,
          (is_estimate_whole(report) ? "" : ">= ") + format_time(ranked_latency(report)),
          std::string(basis(report)),
          has_change ? format_time(report.changes->front().after) : "-",
          std::to_string(std::ranges::count_if(report.nodes, is_real_fallback)),
          std::to_string(count_memcpy_nodes(report)),
          has_warning ? report.findings[0].code : ""};
}

// An encoder runs once, and its decoder for each token. Of several exports, the fastest counts.
void write_pipeline(std::span<const Report> reports, Page& page) {
  const Report* encoder = nullptr;
  const Report* decoder = nullptr;
  const auto step_time = [](const Report* report) {
    return ranked_time(*report, report->generation.value().decode.latency).value_or(0);
  };
  for (const Report& report : reports) {
    const bool encodes = !report.generation && report.model.find("encoder") != std::string::npos;
    if (encodes && (!encoder || ranked_latency(report) < ranked_latency(*encoder)))
      encoder = &report;
    if (report.generation && (!decoder || step_time(&report) < step_time(decoder)))
      decoder = &report;
  }
  if (!encoder || !decoder) return;
  page.paragraph(
      "", fmt::format("{} takes {} once. Then {} takes {} for each token, or {:.0f} tokens/s; {}.",
                      encoder->model, format_time(ranked_latency(*encoder)), decoder->model,
                      format_time(step_time(decoder)), 1e6 / step_time(decoder), basis(*decoder)));
}

}  // namespace

bool is_worse(const Report& report, const Report& other) {
  return std::pair(has_error(report), ranked_latency(report)) >
         std::pair(has_error(other), ranked_latency(other));
}

std::string to_overview(std::span<const Report> reports, bool colour) {
  std::vector<Page::Row> rows{
      {"Models", "time", "basis", "changed, estimated", "fallbacks", "Memcpy", "worst finding"}};
  for (const Report& report : reports) rows.push_back(overview_row(report));
  Page page(colour);
  page.table(rows, "<><>>><");
  write_pipeline(reports, page);
  return page.text();
}

}  // namespace ortdiag::report
