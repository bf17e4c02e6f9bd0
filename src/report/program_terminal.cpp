#include <fmt/format.h>

#include "program_words.hpp"
#include "screen.hpp"
#include "terminal_parts.hpp"

namespace ortdiag::report {
namespace {

void write_program_change(const ProgramReport& report, size_t index, Page& page) {
  const ProgramChange& change = report.changes[index];
  page.paragraph(fmt::format("{}. ", index + 1), program_change_in_words(change, report));
  if (change.command) page.line("     " + *change.command, Page::Style::Code);
  if (change.code)
    page.line(
        fmt::format("     For its Python code, add --code {} to `ortdiag report`", index + 1));
}

void add_finding_blocks(const SessionFinding& finding, Screen& screen) {
  const bool is_info = finding.severity == Severity::Info;
  screen.block(is_info ? Importance::Note : Importance::Finding)
      .paragraph(fmt::format("{:<8}", name(finding.severity)),
                 fmt::format("{}: {}", finding.code, finding.message),
                 is_info ? Page::Style::Plain : Page::Style::Warning);
}

}  // namespace

std::string to_first_screen(const ProgramReport& report, bool colour) {
  constexpr size_t kShownModels = 3;
  constexpr size_t kShownChanges = 3;
  Screen screen(colour);
  screen.block(Importance::Always).paragraph("", program_heading(report), Page::Style::Strong);
  screen.add_notes(report.notes);
  Page& time = screen.block(Importance::Always);
  time.blank_line();
  time.table(program_time_rows(report, kShownModels), kProgramTimeAlignments);
  time.blank_line();
  time.paragraph("", program_changes_heading(report), Page::Style::Strong);
  for (size_t i = 0; i < std::min(kShownChanges, report.changes.size()); ++i)
    write_program_change(report, i,
                         screen.block(i == 0 ? Importance::Always : Importance::Changes));
  screen.block(Importance::Always).blank_line();
  for (const SessionFinding& finding : report.findings) add_finding_blocks(finding, screen);
  // The caller adds two lines about the folder.
  return screen.fit(kScreenLines - 2);
}

std::string to_terminal(const ProgramReport& report, bool colour) {
  Page page(colour);
  page.paragraph("", program_heading(report), Page::Style::Strong);
  for (const Note& note : report.notes) write_note(note, page);
  page.blank_line();
  page.table(program_time_rows(report), kProgramTimeAlignments);
  page.blank_line();
  page.paragraph("", program_changes_heading(report), Page::Style::Strong);
  for (size_t i = 0; i < report.changes.size(); ++i) write_program_change(report, i, page);
  for (const SessionFinding& finding : report.findings)
    write_whole_finding(as_finding(finding), page);

  for (const SessionSummary& session : report.sessions) {
    page.blank_line();
    page.line(session.name, Page::Style::Strong);
    for (const std::string& fact : session_facts(session)) page.paragraph("  ", fact);
    if (session.report) page.paragraph("  ", "Its nodes and copies are in " + *session.report);
    if (!session.runs.empty()) page.table(session_run_rows(session), kSessionRunAlignments);
  }
  return page.text();
}

}  // namespace ortdiag::report
