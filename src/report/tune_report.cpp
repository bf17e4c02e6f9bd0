#include "ortdiag/report/tune_report.hpp"

#include <fmt/format.h>

#include "advice.hpp"
#include "json_text.hpp"
#include "ortdiag/core/text.hpp"
#include "terminal_parts.hpp"

namespace ortdiag::report {
namespace {

const char* outcome_code(const Attempt& attempt) {
  constexpr std::array kCodes{"kept", "no-gain", "wrong-outputs", "failed", "not-tried"};
  return kCodes.at(static_cast<size_t>(attempt.outcome));
}

void write_attempt(const Attempt& attempt, Page& page) {
  std::string text = attempt.title;
  if (attempt.time) text += ": " + format_time(*attempt.time);
  if (attempt.against) text += " against " + format_time(*attempt.against);
  if (!attempt.detail.empty()) text += "; " + attempt.detail;
  page.paragraph(fmt::format("  {:<15}", outcome_code(attempt)), text);
}

}  // namespace

std::string to_terminal(const TuneReport& report, bool colour) {
  Page page(colour);
  page.paragraph("", fmt::format("{} on ONNX Runtime {} takes {}. All times are {}.", report.model,
                                 report.ort_release, format_time(report.before), report.basis));
  for (const Note& note : report.notes) write_note(note, page);
  page.blank_line();
  page.paragraph(
      "",
      report.best ? "Best: " + change_in_words(*report.best) : "No change that was tried gains.",
      Page::Style::Strong);
  for (const Attempt& attempt : report.attempts) write_attempt(attempt, page);
  page.blank_line();
  if (!report.model_file.empty())
    page.paragraph("", fmt::format("Wrote {}, the best model.", report.model_file));
  page.paragraph("",
                 fmt::format("Wrote {}, which opens {} with the best options.", report.script_file,
                             report.model_file.empty() ? report.model : "it"));
  return page.text();
}

std::string to_json(const TuneReport& report) {
  const auto with_time = [&](Json object, std::optional<double> microseconds) {
    object["time_us"] = report.is_measured ? time(microseconds) : Json();
    object["estimated_us"] = report.is_measured ? Json() : time(microseconds);
    return object;
  };
  const auto attempt_json = [&](const Attempt& attempt) {
    return with_time({{"title", attempt.title},
                      {"parts", attempt.parts},
                      {"outcome", outcome_code(attempt)},
                      {"detail", attempt.detail},
                      {"before_us", time(attempt.against)}},
                     attempt.time);
  };
  Json best;
  if (report.best) {
    best = with_time({{"title", report.best->title},
                      {"parts", report.best->parts},
                      {"changes_results", report.best->changes_results},
                      {"conditions", report.best->conditions}},
                     report.best->after);
  }
  return json_text({{"schema_version", kSchemaVersion},
                    {"kind", "tune"},
                    {"ortdiag_version", report.tool_version},
                    {"model", report.model},
                    {"release", report.ort_release},
                    {"basis", report.basis},
                    {"before_us", time(report.before)},
                    {"best", best},
                    {"attempts", list(report.attempts, attempt_json)},
                    {"output", report.model_file.empty() ? Json() : Json(report.model_file)},
                    {"script", report.script_file},
                    {"notes", to_texts(report.notes)}},
                   2);
}

}  // namespace ortdiag::report
