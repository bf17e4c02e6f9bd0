#pragma once
#include <CLI/CLI.hpp>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "ortdiag/report/program_report.hpp"

namespace ortdiag::cli {

bool wants_colour(int stream);
// Throws EnvironmentError if standard output is closed or its disk is full.
void print_output(const std::string& text);
// One line on standard error, after "ortdiag: ".
void print_error(const std::string& message);

// Where a report goes: each is a file's path, "-" for standard output, or empty.
struct Outputs {
  std::string json;
  std::string trace;
  std::string html;
  std::string markdown;
  // What `rewrite` writes. No report may share its place, or that of its weights.
  std::string model;
  std::string script;  // What `tune` writes beside it.
  bool is_verbose = false;
  size_t code = 0;  // The number of the change whose Python takes the place of the text.

  void add_flags(CLI::App& app);
  // Before the work starts. Throws if one cannot be written, or would replace a source, a model or
  // another.
  void validate(std::span<const std::filesystem::path> sources) const;
  // The terminal report is printed unless another takes standard output.
  void write(const report::Report& report) const;

  void write(const report::ProgramReport& report, const std::string& last_lines) const;
  // For one of several models: each format's name is then a folder, and gets a file of that stem.
  Outputs for_model(const std::string& stem) const;
  // Makes those folders. Throws if one is a file or standard output.
  void make_folders() const;
  static void print(const std::function<std::string(bool colour)>& text);

  // The same for a result of another kind, which has these formats only.
  struct Formats {
    std::function<std::string(bool colour)> terminal;
    std::function<std::string()> json;
    std::function<std::string()> markdown;
  };
  void write(const Formats& formats) const;

 private:
  template <class Report>
  void write_report(const Report& report, const std::string& last_lines) const;
};

}  // namespace ortdiag::cli
