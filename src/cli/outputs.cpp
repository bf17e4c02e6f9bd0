#include "outputs.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iostream>
#include <map>
#include <ranges>

#include "flags.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"
#include "ortdiag/core/streams.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/graph/export.hpp"
#include "replaceable.hpp"

namespace ortdiag::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStandardOutput = "-";

bool is_standard_output(const std::string& target) {
  return target == kStandardOutput || (!target.empty() && names_standard_output(target));
}

// The same for all names of one place.
std::string place_of(const std::string& target) {
  if (is_standard_output(target)) return kStandardOutput;
  return names_stream(target) ? target : fs::weakly_canonical(fs::absolute(target)).string();
}

void emit(const std::string& target, const std::string& content) {
  if (!is_standard_output(target)) return write_atomically(target, content);
  print_output(content);
}

// `number` counts from 1.
template <class Change>
const Change& change_numbered(const std::vector<Change>& changes, size_t number) {
  if (number > changes.size()) {
    throw InputError(fmt::format("--code {}: the report has {}; --verbose lists them", number,
                                 counted(std::ssize(changes), "change")));
  }
  return changes[number - 1];
}

std::string code_to_print(size_t number, const std::string& code, const std::string& command) {
  if (code.empty()) {
    throw InputError(fmt::format(
        "change {} needs no Python; {}", number,
        command.empty() ? "leave out --code to read it" : fmt::format("run `{}`", command)));
  }
  std::string text;
  for (const auto line : std::views::split(code.substr(0, code.size() - 1), '\n'))
    text += printable({line.begin(), line.end()}) + '\n';
  return text;
}

std::string code_of_change(const report::Report& report, size_t number) {
  const auto changes = report.changes.value_or(std::vector<report::RankedChange>());
  const report::RankedChange& change = change_numbered(changes, number);
  return code_to_print(number, change.code, change.command);
}

std::string code_of_change(const report::ProgramReport& report, size_t number) {
  const report::ProgramChange& change = change_numbered(report.changes, number);
  return code_to_print(number, change.code.value_or(""), change.command.value_or(""));
}

}  // namespace

bool wants_colour(int stream) { return isatty(stream) != 0 && !std::getenv("NO_COLOR"); }

void print_output(const std::string& text) {
  std::cout << text << std::flush;
  if (!std::cout) throw EnvironmentError("cannot write to standard output; check where it leads");
}

// A stream that is closed or full must not change the exit status, so this never throws.
void print_error(const std::string& message) {
  std::cerr << "ortdiag: " + printable(message) + '\n';
}

void Outputs::add_flags(CLI::App& app) {
  app.add_option("--html", html, "Write the report as one page that opens offline")
      ->option_text("FILE");
  app.add_option("--json", json, "Write the report as JSON; - is standard output")
      ->option_text("FILE");
  app.add_option("--markdown", markdown, "Write a summary for a pull request")->option_text("FILE");
  app.add_option("--trace", trace, "Write one run as a Chrome trace, for Perfetto")
      ->option_text("FILE");
  app.add_flag("-v,--verbose", is_verbose,
               "Print the whole report, with its tables and every finding");
  app.add_option("--code", code, "Print only the Python for the change of that number")
      ->option_text("N")
      ->transform(in_decimal())
      ->check(CLI::Range(1, 99).description(""));
}

void Outputs::validate(std::span<const fs::path> sources) const {
  std::map<std::string, const char*> flags_by_place;
  if (!model.empty()) {
    flags_by_place[place_of(model)] = "-o";
    flags_by_place[place_of(graph::data_file_for(model))] = "-o";
  }
  if (!script.empty()) flags_by_place[place_of(script)] = "-o";
  for (const auto& [flag, output] : {std::pair("--json", json),
                                     {"--trace", trace},
                                     {"--html", html},
                                     {"--markdown", markdown}}) {
    if (output.empty()) continue;
    if (const auto [other, is_new] = flags_by_place.emplace(place_of(output), flag); !is_new)
      throw InputError(
          fmt::format("{} and {} name the same place; give each its own", flag, other->second));
    if (output == kStandardOutput) continue;
    check_writable(output, sources);
    check_holds_no_model(flag, output);
  }
}

template <class Report>
void Outputs::write_report(const Report& report, const std::string& last_lines) const {
  // The trace comes first, since only it can be refused.
  if (!trace.empty()) emit(trace, report::to_chrome_trace(report));
  if (!html.empty()) emit(html, report::to_html(report));
  const auto text = [&](bool colour) {
    if (code > 0) return code_of_change(report, code);
    if (is_verbose) return report::to_terminal(report, colour);
    return report::to_first_screen(report, colour) + last_lines;
  };
  write(Formats{text, [&] { return report::to_json(report); },
                [&] { return report::to_markdown(report); }});
  // Whoever pipes the JSON on does not see its notes.
  for (const Note& note : report.notes) {
    if (is_standard_output(json) && note.is_warning()) print_error(note.to_text());
  }
}

void Outputs::write(const report::Report& report) const { write_report(report, ""); }

void Outputs::write(const report::ProgramReport& report, const std::string& last_lines) const {
  write_report(report, last_lines);
}

void Outputs::write(const Formats& formats) const {
  if (!json.empty()) emit(json, formats.json());
  if (!markdown.empty()) emit(markdown, formats.markdown());
  if (std::ranges::any_of(std::array{json, trace, html, markdown, model}, is_standard_output))
    return;
  print(formats.terminal);
}

void Outputs::print(const std::function<std::string(bool colour)>& text) {
  emit(kStandardOutput, text(wants_colour(STDOUT_FILENO)));
}

Outputs Outputs::for_model(const std::string& stem) const {
  const auto file_in = [&](const std::string& folder, const char* extension) {
    return folder.empty() ? "" : (fs::path(folder) / (stem + extension)).string();
  };
  return {.json = file_in(json, ".json"),
          .trace = file_in(trace, ".trace.json"),
          .html = file_in(html, ".html"),
          .markdown = file_in(markdown, ".md"),
          .is_verbose = is_verbose};
}

void Outputs::make_folders() const {
  if (code > 0) throw InputError("--code is for one model; name only that one");
  for (const std::string& folder : {json, trace, html, markdown}) {
    if (folder.empty()) continue;
    const bool is_like_file = fs::exists(folder) || fs::path(folder).has_extension();
    if (is_standard_output(folder) || (is_like_file && !fs::is_directory(folder))) {
      throw InputError(fmt::format(
          "each of several models gets a report of its own, so give a folder in place of {}",
          folder));
    }
    std::error_code error;
    fs::create_directory(folder, error);
    if (error)
      throw EnvironmentError(fmt::format("cannot make the folder {}: {}; choose another place",
                                         folder, error.message()));
  }
}

}  // namespace ortdiag::cli
