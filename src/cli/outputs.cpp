#include "outputs.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"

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
  app.add_option("--json", json, "Write the report as JSON; - is standard output")->option_text("FILE");
  app.add_option("--trace", trace, "Write one run as a Chrome trace, for Perfetto")->option_text("FILE");
}

void Outputs::validate(std::span<const fs::path> sources) const {
  if (!json.empty() && !trace.empty() &&
      fs::absolute(json).lexically_normal() == fs::absolute(trace).lexically_normal()) {
    throw InputError("--json and --trace name the same place; give each its own");
  }
  for (const std::string& output : {json, trace}) {
    if (!output.empty() && output != kStandardOutput) validate_file(output, sources);
  }
}

void Outputs::write(const report::Report& report) const {
  if (!json.empty()) emit(json, report::to_json(report));
  if (!trace.empty()) emit(trace, report::to_chrome_trace(report));
  if (json == kStandardOutput || trace == kStandardOutput) return;
  emit(kStandardOutput, report::to_terminal(report, isatty(STDOUT_FILENO) != 0 && !std::getenv("NO_COLOR")));
}

}  // namespace ortdiag::cli
