#include "ortdiag/cli/cli.hpp"

#include <fmt/format.h>

#include "commands.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/jobs/profile.hpp"
#include "outputs.hpp"
#include "spelling.hpp"

namespace ortdiag::cli {
namespace {

int fail(int status, const std::string& message) {
  print_error(message);
  return status;
}

// A recorded program's words must reach it as they are, and the parser would split "[a,b]".
int count_own_words(int argc, char** argv) {
  if (argc < 2 || std::string_view(argv[1]) != "record") return argc;
  return static_cast<int>(std::find(argv, argv + argc, std::string_view("--")) - argv);
}

std::string unknown_command_error(CLI::App& program, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::App* command : program.get_subcommands(nullptr))
    names.push_back(command->get_name());
  const std::string choices = "choose from " + listed(names, names.size());
  return fmt::format("'{}' is not a command; {}", word, spelling_hint(word, names, choices));
}

void collect_flags(const CLI::App& app, std::vector<std::string>& flags) {
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  for (const CLI::App* group : app.get_subcommands(nullptr)) collect_flags(*group, flags);
}

std::string hint_on_extra_words(const CLI::App& program) {
  const std::vector<std::string> extras = program.remaining(true);
  if (extras.empty() || program.get_subcommands().empty()) return "see --help";
  std::vector<std::string> flags;
  collect_flags(*program.get_subcommands().front(), flags);
  return spelling_hint(extras[0].substr(0, extras[0].find('=')), flags, "see --help");
}

}  // namespace

int run(int argc, char** argv) {
  CLI::App program("Finds out why an ONNX model is slow on ONNX Runtime's CUDA provider.",
                   "ortdiag");
  try {
    Action action;
    program.set_version_flag("--version", "ortdiag " + jobs::version());
    for (const auto add : {add_diagnose_command, add_profile_command, add_rewrite_command,
                           add_tune_command, add_compare_command, add_import_command,
                           add_report_command, add_explain_command, add_doctor_command})
      add(program, action);
    const int own_words = count_own_words(argc, argv);
    add_record_command(program, action, {argv + std::min(own_words + 1, argc), argv + argc});
    if (argc > 1 && argv[1][0] != '-' && !program.get_subcommand_no_throw(argv[1]))
      return fail(kBadInput, unknown_command_error(program, argv[1]));
    try {
      program.parse(own_words, argv);
    } catch (const CLI::Success& help_or_version) {
      std::ostringstream text;
      program.exit(help_or_version, text);
      print_output(text.str());
      return kDone;
    }
    if (!action)
      return fail(kBadInput, "no command was given; try `ortdiag diagnose model.onnx`, or --help");
    return action();
  } catch (const CLI::ExtrasError& error) {
    return fail(kBadInput, fmt::format("{}; {}", error.what(), hint_on_extra_words(program)));
  } catch (const CLI::ParseError& error) {
    return fail(kBadInput, fmt::format("{}; see --help", error.what()));
  } catch (const InputError& error) {
    return fail(kBadInput, error.what());
  } catch (const std::bad_alloc&) {
    return fail(kEnvironment, "out of memory; use a smaller shape");
  } catch (const std::exception& error) {
    return fail(kEnvironment, error.what());
  }
}

}  // namespace ortdiag::cli
