// The folder that `ortdiag record` writes, and `ortdiag report` opens again.
#pragma once
#include <set>

#include "ortdiag/jobs/record.hpp"

namespace ortdiag::cli {

constexpr const char* kRecordingFile = "recording.json";
constexpr const char* kRecordingPage = "recording.html";
constexpr const char* kRecordingTrace = "trace.json";

// Before the program starts. Throws unless the folder can be made, is empty or holds a recording.
void check_recording_folder(const std::filesystem::path& folder);

// Replaces an earlier recording's files, and no others.
void write_recording(const jobs::RecordResult& result, const std::filesystem::path& folder);

// The folder, if the path is one or is the recording's own file or page in one.
std::optional<std::filesystem::path> recording_folder_at(const std::filesystem::path& path);
// With its models' reports. Throws InputError.
report::ProgramReport read_recording(const std::filesystem::path& folder);
// All that the recording consists of, by name.
std::set<std::string> files_of(const report::ProgramReport& report);

// The two lines that end a first screen.
std::string folder_in_words(const std::filesystem::path& folder);

}  // namespace ortdiag::cli
