#include "recording_folder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::cli {
namespace {

namespace fs = std::filesystem;

report::ProgramReport read_recording_file(const fs::path& folder) {
  const fs::path file = folder / kRecordingFile;
  if (!fs::exists(file)) {
    throw InputError(fmt::format(
        "{} is a folder with no {}; give a report, or a folder that `ortdiag record` wrote",
        folder.string(), kRecordingFile));
  }
  report::ProgramReport report = report::program_from_json(MappedFile(file).bytes(), file);
  for (const std::string& name : files_of(report)) {
    if (fs::path(name).has_parent_path())
      throw InputError(fmt::format("{} names {}, which is outside its folder; record again",
                                   file.string(), name));
  }
  return report;
}

std::set<std::string> files_of_earlier_recording(const fs::path& folder) {
  if (!fs::exists(folder / kRecordingFile)) return {};
  return files_of(read_recording_file(folder));
}

}  // namespace

std::set<std::string> files_of(const report::ProgramReport& report) {
  std::set<std::string> names{kRecordingFile, kRecordingPage, kRecordingTrace};
  for (const report::SessionSummary& session : report.sessions) {
    if (session.report) names.insert(*session.report);
    if (session.saved_model) names.insert(*session.saved_model);
    for (const report::RunsOfShape& runs : session.runs) {
      if (runs.values) names.insert(*runs.values);
    }
  }
  return names;
}

void check_recording_folder(const fs::path& folder) {
  if (folder.empty()) throw InputError("-o is empty; give it the name of a folder");
  if (fs::exists(folder) && !fs::is_directory(folder))
    throw InputError(fmt::format("{} is a file; give -o the name of a folder", folder.string()));
  if (fs::exists(folder) && !fs::is_empty(folder) && files_of_earlier_recording(folder).empty()) {
    throw InputError(
        fmt::format("{} holds other files than a recording; give -o a new or an empty folder",
                    folder.string()));
  }
  fs::path nearest = fs::absolute(folder);
  while (!fs::exists(nearest)) nearest = nearest.parent_path();
  if (!fs::is_directory(nearest) || access(nearest.c_str(), W_OK) != 0)
    throw EnvironmentError(
        fmt::format("cannot write in {}; give -o another place", nearest.string()));
}

void write_recording(const jobs::RecordResult& result, const fs::path& folder) {
  const report::ProgramReport& report = result.report;
  const std::set<std::string> earlier = files_of_earlier_recording(folder);
  const std::set<std::string> wanted = files_of(report);
  for (const std::string& name : wanted) {
    if (fs::exists(folder / name) && !earlier.contains(name)) {
      throw InputError(fmt::format(
          "writing the recording would replace {}; move that away, or give -o another folder",
          (folder / name).string()));
    }
  }

  fs::create_directories(folder);
  // This comes first, so that a folder that is left half written is still known as ours.
  write_atomically(folder / kRecordingFile, report::to_json(report));
  for (const auto& [name, model] : report.models)
    write_atomically(folder / name, report::to_json(model));
  for (const auto& [name, source] : result.saved_files)
    write_atomically(folder / name, MappedFile(source).bytes());
  write_atomically(folder / kRecordingPage, report::to_html(report));
  write_atomically(folder / kRecordingTrace, report::to_chrome_trace(report));
  for (const std::string& name : earlier) {
    // A saved model stays, since the program may have been changed to use it.
    if (!wanted.contains(name) && !name.ends_with(".onnx")) fs::remove(folder / name);
  }
}

std::optional<fs::path> recording_folder_at(const fs::path& path) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) return path;
  if (path.filename() != kRecordingFile && path.filename() != kRecordingPage) return std::nullopt;
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  // Any report may have been saved under one of those names.
  return fs::exists(folder / kRecordingTrace) && fs::exists(folder / kRecordingFile)
             ? std::optional(folder)
             : std::nullopt;
}

report::ProgramReport read_recording(const fs::path& folder) {
  report::ProgramReport report = read_recording_file(folder);
  for (const report::SessionSummary& session : report.sessions) {
    if (!session.report) continue;
    const fs::path file = folder / *session.report;
    report.models[*session.report] = report::from_json(MappedFile(file).bytes(), file);
  }
  return report;
}

std::string folder_in_words(const fs::path& folder) {
  return fmt::format(
      "{} has a report for each model, {} and {} for Perfetto.\nThe rest: ortdiag report {} "
      "--verbose\n",
      printable((folder / "").string()), kRecordingPage, kRecordingTrace,
      printable(shell_word(folder.string())));
}

}  // namespace ortdiag::cli
