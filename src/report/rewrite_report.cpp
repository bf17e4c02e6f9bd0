#include "ortdiag/report/rewrite_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "json_text.hpp"
#include "ortdiag/core/shape.hpp"
#include "ortdiag/core/text.hpp"
#include "page.hpp"

namespace ortdiag::report {
namespace {

using Status = Verification::Status;

Json counts_json(const PlacementCounts& counts) {
  return {{"nodes", counts.nodes},
          {"cpu_nodes", counts.cpu_nodes},
          {"costly_cpu_nodes", counts.costly_cpu_nodes},
          {"copies", counts.copies},
          {"copied_bytes", counts.copied_bytes},
          {"estimated_us", time(counts.estimated_us)}};
}

Json left_out_json(const LeftOut& change) {
  return {{"pass", change.pass}, {"node", change.node}, {"reason", change.reason}};
}

Json output_error_json(const OutputError& output) {
  return {{"name", output.name},
          {"max_relative_error", output.relative},
          {"cosine_similarity", output.cosine}};
}

// Worst first.
std::string output_errors_text(std::vector<OutputError> outputs) {
  std::ranges::stable_sort(outputs, std::greater(), &OutputError::relative);
  std::vector<std::string> parts;
  parts.reserve(outputs.size());
  for (const OutputError& output : outputs)
    parts.push_back(
        fmt::format("'{}' {:.1e} (cosine {:.6f})", output.name, output.relative, output.cosine));
  return listed(parts) + ".";
}

Json verification_json(const Verification& check) {
  constexpr std::array kStatuses{"match", "mismatch", "cannot-run", "skipped"};
  return {{"status", kStatuses.at(static_cast<size_t>(check.status))},
          {"runs", check.runs},
          {"largest_difference", check.largest_difference},
          {"outputs", list(check.outputs, output_error_json)},
          {"ways", check.ways},
          {"chosen_values", check.chosen_values},
          {"not_exercised", check.not_exercised},
          // A change at fault is in left_out. This field stays for the programs that read it.
          {"pass", nullptr},
          {"problem", check.problem.empty() ? Json() : Json(check.problem)}};
}

std::string verification_text(const Verification& check) {
  if (check.status == Status::Mismatch) return "Not verified: " + check.problem + ".";
  if (check.status == Status::CannotRun)
    return "Not verified: the original model does not run here.";
  if (check.runs.empty()) return "Not verified (--no-verify).";
  std::vector<std::string> shapes;
  for (const auto& run : check.runs) {
    if (run.empty() || run.begin()->second.empty()) continue;
    const std::string shape = format_shape(run.begin()->second);
    if (std::ranges::count(shapes, shape) == 0) shapes.push_back(shape);
  }
  const double difference = check.largest_difference.value_or(0);
  return fmt::format(
      "{} on the CPU, {}, in {}{}: {}.",
      check.status == Status::Match ? "Verified"
                                    : "Not verified (--output-tolerance none), but run",
      listed(check.ways), counted(std::ssize(check.runs), "run"),
      shapes.empty() ? ""
                     : fmt::format(" ('{}' at {})", check.runs[0].begin()->first, listed(shapes)),
      difference == 0
          ? check.status == Status::Match ? "the outputs are identical"
                                          : "the outputs' finite values are the same"
          : fmt::format("the largest output difference is {:.1e} of that output's largest value",
                        difference));
}

}  // namespace

std::string to_json(const RewriteReport& report) {
  Json changes = Json::array();
  for (const auto& [pass, count] : report.changes)
    changes.push_back({{"pass", pass}, {"count", count}});
  Json leftovers = Json::array();
  for (const Leftover& left : report.leftovers)
    leftovers.push_back({{"nodes", left.nodes}, {"reason", left.reason}, {"advice", left.advice}});
  return json_text({{"schema_version", 1},
                    {"kind", "rewrite"},
                    {"ortdiag_version", report.tool_version},
                    {"model", report.model},
                    {"output", report.output},
                    {"written", report.is_written},
                    {"release", report.ort_release},
                    {"placed_by", report.is_placed_by_onnxruntime ? "onnxruntime" : "prediction"},
                    {"estimated_gpu", report.estimated_gpu},
                    {"before", counts_json(report.before)},
                    {"after", counts_json(report.after)},
                    {"changes", changes},
                    {"left_out", list(report.left_out, left_out_json)},
                    {"assumptions", report.assumptions},
                    {"verification", verification_json(report.verification)},
                    {"remaining", leftovers},
                    {"notes", to_texts(report.notes)}},
                   2);
}

std::string to_terminal(const RewriteReport& report, bool colour) {
  Page page(colour);
  const std::string outcome =
      report.is_written ? "Wrote " + report.output
                        : (report.has_failed() ? "Wrote nothing" : "Would write " + report.output);
  page.paragraph("",
                 fmt::format("{}: {} rewritten for ONNX Runtime {} on CUDA.", outcome, report.model,
                             report.ort_release),
                 report.has_failed() ? Page::Style::Warning : Page::Style::Strong);
  page.paragraph("", verification_text(report.verification));
  if (report.verification.changes_results && !report.verification.outputs.empty())
    page.paragraph("Error of each output: ", output_errors_text(report.verification.outputs));
  if (!report.verification.not_exercised.empty())
    page.paragraph("Not exercised: ", listed(report.verification.not_exercised) + ".");
  for (const std::string& assumption : report.assumptions) page.paragraph("Assumed: ", assumption);
  if (!report.assumptions.empty())
    page.paragraph("  ", "The model's metadata says so too. --assume-nothing does without.");
  page.blank_line();

  std::vector<Page::Row> rows{{report.is_placed_by_onnxruntime ? "As ONNX Runtime places it"
                                                               : "Predicted, with optimizers off",
                               "before", "after"}};
  for (const auto& [label, field] :
       {std::pair("nodes", &PlacementCounts::nodes),
        {"CPU nodes", &PlacementCounts::cpu_nodes},
        {"  other than shape arithmetic", &PlacementCounts::costly_cpu_nodes},
        {"copies (Memcpy nodes)", &PlacementCounts::copies}}) {
    rows.push_back(
        {label, std::to_string(report.before.*field), std::to_string(report.after.*field)});
  }
  const auto bytes = [](const PlacementCounts& counts) {
    return counts.copied_bytes ? format_bytes(static_cast<double>(*counts.copied_bytes))
                               : "unknown";
  };
  rows.push_back({"bytes that those move", bytes(report.before), bytes(report.after)});
  if (report.before.estimated_us && report.after.estimated_us) {
    rows.push_back({"time, estimated for " + report.estimated_gpu,
                    format_time(*report.before.estimated_us),
                    format_time(*report.after.estimated_us)});
  }
  page.table(rows, "<>>");
  page.blank_line();

  std::vector<std::string> changes;
  for (const auto& [pass, count] : report.changes)
    changes.push_back(fmt::format("{} ({})", pass, count));
  page.paragraph("Changes: ", changes.empty() ? "none." : listed(changes, changes.size()) + ".");
  for (const LeftOut& change : report.left_out) {
    const std::string where = change.node ? fmt::format(" at node '{}'", *change.node) : "";
    page.paragraph("Left out: ",
                   fmt::format("'{}'{}, since {}.", change.pass, where, change.reason));
  }
  for (const Note& note : report.notes)
    page.paragraph(note.is_warning() ? "Warning: " : "Note: ", note.text);
  for (const Leftover& left : report.leftovers) {
    page.blank_line();
    page.paragraph("Remains: ", left.reason + ".", Page::Style::Strong);
    page.paragraph("  Nodes: ", listed(left.nodes, 3));
    page.paragraph("  ", left.advice);
  }
  return page.text();
}

}  // namespace ortdiag::report
