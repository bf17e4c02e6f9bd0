#include "outputs.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <map>

#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStandardOutput = "-";

void validate_file(const fs::path& output, std::span<const fs::path> sources) {
  for (const fs::path& source : sources) {
    if (std::error_code ignored; fs::equivalent(output, source, ignored)) {
      throw InputError(fmt::format("writing {} would replace an input; choose another name", output.string()));
    }
  }
  if (fs::is_directory(output)) throw InputError(fmt::format("{} is a folder; give a file's name", output.string()));
  const fs::path folder = fs::absolute(output).parent_path();
  if (!fs::exists(output) && access(folder.c_str(), W_OK) != 0) {
    throw EnvironmentError(fmt::format("cannot write {}: the folder {} is missing or read-only; choose another place",
                                       output.string(), folder.string()));
  }
}

void emit(std::string_view target, const std::string& content) {
  if (target != kStandardOutput) return write_atomically(target, content);
  if (!(std::cout << content << std::flush))
    throw EnvironmentError("cannot write to standard output; check where it leads");
}

}  // namespace

void Outputs::add_flags(CLI::App& app) {
  app.add_option("--html", html, "Write the report as one page that opens offline")->option_text("FILE");
  app.add_option("--json", json, "Write the report as JSON; - is standard output")->option_text("FILE");
  app.add_option("--markdown", markdown, "Write a summary for a pull request")->option_text("FILE");
  app.add_option("--trace", trace, "Write one run as a Chrome trace, for Perfetto")->option_text("FILE");
}

void Outputs::validate(std::span<const fs::path> sources) const {
  std::map<fs::path, const char*> flags_by_place;
  for (const auto& [flag, output] :
       {std::pair("--json", json), {"--trace", trace}, {"--html", html}, {"--markdown", markdown}}) {
    if (output.empty()) continue;
    if (const auto [other, is_new] = flags_by_place.emplace(fs::absolute(output).lexically_normal(), flag); !is_new)
      throw InputError(fmt::format("{} and {} name the same place; give each its own", other->second, flag));
    if (output != kStandardOutput) validate_file(output, sources);
  }
}

void Outputs::write(const report::Report& report) const {
  // The trace comes first, since only it can be refused.
  if (!trace.empty()) emit(trace, report::to_chrome_trace(report));
  if (!html.empty()) emit(html, report::to_html(report));
  write(Formats{[&](bool colour) { return report::to_terminal(report, colour); },
                [&] { return report::to_json(report); }, [&] { return report::to_markdown(report); }});
  // Whoever pipes the JSON on does not see its notes.
  for (const std::string& note : report.notes) {
    if (json == kStandardOutput && note.starts_with("Warning: ")) fmt::print(stderr, "ortdiag: {}\n", printable(note));
  }
}

void Outputs::write(const Formats& formats) const {
  if (!json.empty()) emit(json, formats.json());
  if (!markdown.empty()) emit(markdown, formats.markdown());
  if (json == kStandardOutput || trace == kStandardOutput || html == kStandardOutput || markdown == kStandardOutput)
    return;
  emit(kStandardOutput, formats.terminal(isatty(STDOUT_FILENO) != 0 && !std::getenv("NO_COLOR")));
}

}  // namespace ortdiag::cli
