// The groups of flags that several commands share.
#pragma once
#include <CLI/CLI.hpp>

#include "input_flags.hpp"
#include "ortdiag/verify/difference.hpp"

namespace ortdiag::cli {

// Every flag that takes a whole number is transformed by this.
CLI::Validator in_decimal();
CLI::Validator number_up_to(double most);

void add_tolerance_flag(CLI::App& app, verify::Tolerance& tolerance);
// --ort and --ort-lib
void add_release_flags(CLI::App& app, jobs::ProfileOptions& options);
void add_level_flag(CLI::App& app, jobs::ProfileOptions& options);
void add_gpu_flag(CLI::App& app, std::string& card);
// --io, --level and --gpu. After parsing, choose_card() must fill in the last if it was not given.
void add_session_flags(CLI::App& app, jobs::ProfileOptions& options);
Notes choose_card(jobs::ProfileOptions& options);
// --dim, --shape, --input and --seed
void add_input_flags(CLI::App& app, InputFlags& inputs, jobs::ProfileOptions& options);
// Those that matter only if the model is run.
void add_run_flags(CLI::App& app, jobs::ProfileOptions& options);

}  // namespace ortdiag::cli
