#include <fmt/format.h>

#include <memory>

#include "commands.hpp"
#include "engine_flags.hpp"
#include "flags.hpp"
#include "model_file.hpp"
#include "ortdiag/cli/cli.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"
#include "ortdiag/jobs/tune.hpp"
#include "outputs.hpp"
#include "progress_line.hpp"
#include "replaceable.hpp"

namespace ortdiag::cli {
namespace {

namespace fs = std::filesystem;

void check_is_our_script(const fs::path& script) {
  if (!fs::exists(script) || jobs::is_unedited_script(MappedFile(script).bytes())) return;
  throw InputError(
      fmt::format("{} was edited, or `tune` did not write it; move it, or give -o another name",
                  script.string()));
}

struct TuneCommand {
  jobs::TuneOptions options;
  InputFlags inputs;
  EngineFlags engine;
  Outputs outputs;

  int run() {
    apply(inputs, options.session);
    if (!options.session.swept_lengths.empty())
      throw InputError("tune takes one size for each --dim");
    engine.apply(options.session);
    // Python can import a file of that name.
    if (outputs.model.empty())
      outputs.model =
          fs::path(options.session.model_path).replace_extension().string() + "_tuned.onnx";
    if (fs::path(outputs.model).extension() != ".onnx")
      throw InputError("give -o a name that ends in .onnx");
    const report::TuneReport report = tune();
    outputs.write(Outputs::Formats{[&](bool colour) { return report::to_terminal(report, colour); },
                                   [&] { return report::to_json(report); }});
    return kDone;
  }

  report::TuneReport tune() {
    const std::string& path = options.session.model_path;
    ProgressLine progress;
    progress.begin("reading the model");
    const graph::Model model = graph::Model::load(path);
    std::vector<fs::path> sources = files_read(model, path, options.session);
    const fs::path script = fs::path(outputs.model).replace_extension(".py");
    check_model_writable(outputs.model, sources);
    check_writable(script, sources);
    check_is_our_script(script);
    outputs.script = script;
    outputs.validate(sources);

    Notes notes = jobs::add_known_sizes(model, options.session);
    std::ranges::move(choose_card(options.session), std::back_inserter(notes));
    const TemporaryFolder scratch;
    options.scratch = scratch.path();
    options.output = outputs.model;
    jobs::Tuned tuned =
        jobs::tune(model, options, [&](const std::string& stage) { progress.begin(stage); });
    progress.begin("writing the results");
    if (tuned.model) {
      save_like(*tuned.model, outputs.model, model, path);
      tuned.report.model_file = outputs.model;
    }
    write_atomically(script, tuned.script);
    tuned.report.model = fs::path(path).filename();
    tuned.report.script_file = script;
    std::ranges::move(notes, std::back_inserter(tuned.report.notes));
    return std::move(tuned.report);
  }
};

}  // namespace

void add_tune_command(CLI::App& program, Action& action) {
  constexpr double kUsualBudget = 300;
  const auto command = std::make_shared<TuneCommand>();
  jobs::ProfileOptions& session = command->options.session;
  session.schedule.budget_seconds = kUsualBudget;
  CLI::App& app = *program.add_subcommand(
      "tune", "Measure rewrites and provider options, and write the fastest model with its Python");
  app.add_option("MODEL", session.model_path, "An .onnx file, or ONNX text in an .onnxtxt file")
      ->required()
      ->type_name("");
  app.add_option("-o,--output", command->outputs.model,
                 "Where to write the model, and beside it the script; by default MODEL's name with "
                 "_tuned.onnx")
      ->option_text("FILE");
  app.add_option("--json", command->outputs.json, "Write the summary as JSON; - is standard output")
      ->option_text("FILE");
  add_tolerance_flag(app, command->options.tolerance);
  add_input_flags(app, command->inputs, session);
  add_release_flags(app, session);
  add_session_flags(app, session);
  add_run_flags(app, session);
  // The script would not say these, and outputs are compared with the original's.
  for (const char* flag : {"--io", "--level", "--check", "--no-check"})
    app.remove_option(app.get_option(flag));
  app.get_option("--budget")->description("Seconds after which no further candidate starts");
  command->engine.add_to(app, 1);
  app.callback([command, &action] { action = [command] { return command->run(); }; });
}

}  // namespace ortdiag::cli
