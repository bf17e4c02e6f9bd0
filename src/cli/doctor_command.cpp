#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "commands.hpp"
#include "ortdiag/cli/cli.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/system/doctor.hpp"
#include "outputs.hpp"

namespace ortdiag::cli {
namespace {

// Returns whether all is well.
bool print_section(std::string_view title, const std::vector<system::CheckResult>& results) {
  print_output(fmt::format("{}\n", title));
  for (const auto& [subject, state, remedy] : results) {
    print_output(fmt::format("  {:9}{:15}{}\n", remedy.empty() ? "ok" : "problem",
                             printable(subject), printable(state)));
    if (!remedy.empty()) print_output(fmt::format("{:26}fix: {}\n", "", printable(remedy)));
  }
  return std::ranges::all_of(results, &std::string::empty, &system::CheckResult::remedy);
}

struct DoctorCommand {
  std::string python;
  bool strict = false;

  int run() const {
    const std::vector<system::CheckResult> of_python = system::check_python(python);
    const bool can_measure = print_section("ortdiag", system::check_own_needs());
    print_output(fmt::format(
        "{}\n\n", can_measure ? "`profile` measures on the GPU."
                              : "`profile` cannot measure on a GPU here, so it estimates. "
                                "No other command needs one."));
    const bool runs_on_cuda = print_section("Your ONNX Runtime", of_python);
    return strict && !(can_measure && runs_on_cuda) ? kCheckFailed : kDone;
  }
};

}  // namespace

void add_doctor_command(CLI::App& program, Action& action) {
  const auto command = std::make_shared<DoctorCommand>();
  CLI::App& app = *program.add_subcommand(
      "doctor", "Say what this machine and your own ONNX Runtime lack to use the GPU");
  app.add_option("--python", command->python,
                 "The Python that runs your model; by default, python3 on the PATH")
      ->option_text("FILE");
  app.add_flag("--strict", command->strict, "Exit 1 if there is any problem");
  app.callback([command, &action] { action = [command] { return command->run(); }; });
}

}  // namespace ortdiag::cli
