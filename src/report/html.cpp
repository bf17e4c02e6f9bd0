// The page in reports/page draws itself from the JSON report, which it holds whole.
#include <functional>

#include "advice.hpp"
#include "json_text.hpp"
#include "ortdiag/report/report.hpp"
#include "ortdiag/timeline/gpus.hpp"
#include "program_words.hpp"

namespace ortdiag::report {
namespace {

Json roofs_json(const Report& report) {
  const std::string device = report.estimate
                                 ? report.estimate->gpu
                                 : (report.timing ? report.timing->gpu.value_or("") : "");
  const std::optional<timeline::Gpu> gpu = timeline::gpu_named(device);
  if (!gpu) return {};
  return {{"gpu", gpu->name},
          {"tflops",
           {{"fp32", gpu->fp32_tflops}, {"tf32", gpu->tf32_tflops}, {"fp16", gpu->fp16_tflops}}},
          {"memory_gbps", gpu->memory_gbps}};
}

Json advice_json(const Report& report) {
  const auto pair_of = [](const LabelledLine& line) {
    return Json::array({line.label, line.text});
  };
  return {{"heading", report.changes ? changes_heading(report) : ""},
          {"changes", list(report.changes.value_or(std::vector<RankedChange>()), change_in_words)},
          {"throughput", list(throughput_lines(report), pair_of)}};
}

// In JSON a '<' can only be in a string. Without any, nothing can end the script element or open a
// comment in it.
void append_script_text(std::string& page, std::string_view json) {
  for (size_t next = 0; (next = json.find('<')) != std::string_view::npos;
       json.remove_prefix(next + 1))
    page.append(json.substr(0, next)).append("\\u003c");
  page += json;
}

// Puts each document where the page has its slot, as "{{report}}". They must be in the page's
// order.
std::string fill_slots(std::string_view rest,
                       std::initializer_list<std::pair<std::string_view, std::string>> documents) {
  std::string page;
  for (const auto& [slot, json] : documents) {
    const size_t at = rest.find(slot);
    page += rest.substr(0, at);
    append_script_text(page, json);
    rest.remove_prefix(at + slot.size());
  }
  page += rest;
  return page;
}

}  // namespace

std::string to_html(const Report& report) {
  constexpr std::string_view kPage =
#include "model_page.inc"
      ;
  const Json context{{"basis", basis_in_words(report)},
                     {"advice", advice_json(report)},
                     {"is_warning", list(report.notes, std::mem_fn(&Note::is_warning))},
                     {"launch_times", has_launch_times(report)},
                     {"roofs", roofs_json(report)}};
  return fill_slots(kPage,
                    {{"{{context}}", json_text(context, -1)}, {"{{report}}", to_json(report)}});
}

std::string to_html(const ProgramReport& report) {
  constexpr std::string_view kPage =
#include "program_page.inc"
      ;
  const auto change_text = [&](const ProgramChange& change) {
    return program_change_in_words(change, report);
  };
  const auto session_context = [&](const SessionSummary& session) -> Json {
    return {{"facts", session_facts(session)},
            {"runs", session_run_rows(session)},
            {"page", session.report ? Json(to_html(report.models.at(*session.report))) : Json()}};
  };
  const Json context{{"heading", program_heading(report)},
                     {"is_warning", list(report.notes, std::mem_fn(&Note::is_warning))},
                     {"time", program_time_rows(report)},
                     {"changes_heading", program_changes_heading(report)},
                     {"changes", list(report.changes, change_text)},
                     {"sessions", list(report.sessions, session_context)}};
  return fill_slots(kPage,
                    {{"{{context}}", json_text(context, -1)}, {"{{report}}", to_json(report)}});
}

}  // namespace ortdiag::report
