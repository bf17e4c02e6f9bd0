#pragma once
#include <CLI/CLI.hpp>
#include <functional>

namespace ortdiag::cli {

// Each adds its flags to the program's, and sets `action` if it is the one chosen. An action
// returns the exit status.
using Action = std::function<int()>;
void add_profile_command(CLI::App& program, Action& action);
void add_diagnose_command(CLI::App& program, Action& action);
// `recorded` are the words after "--".
void add_record_command(CLI::App& program, Action& action, std::vector<std::string> recorded);
void add_rewrite_command(CLI::App& program, Action& action);
void add_tune_command(CLI::App& program, Action& action);
void add_compare_command(CLI::App& program, Action& action);
void add_import_command(CLI::App& program, Action& action);
void add_report_command(CLI::App& program, Action& action);
void add_explain_command(CLI::App& program, Action& action);
void add_doctor_command(CLI::App& program, Action& action);

}  // namespace ortdiag::cli
