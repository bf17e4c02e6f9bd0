#include <memory>

#include "commands.hpp"
#include "flags.hpp"
#include "ortdiag/cli/cli.hpp"
#include "outputs.hpp"
#include "progress_line.hpp"

namespace ortdiag::cli {
namespace {

struct ProfileCommand {
  std::string model_path;
  analysis::ProfileOptions options;
  InputFlags inputs;
  Outputs outputs;

  int run() {
    apply(inputs, options);
    const report::Report report = analyse();
    outputs.write(report);
    return report.self_check && report.self_check->status == report::SelfCheck::Status::Mismatch ? kCheckFailed : kDone;
  }

  report::Report analyse() const {
    ProgressLine progress;
    progress.begin("reading the model");
    const graph::Model model = graph::Model::load(model_path);
    std::vector<std::filesystem::path> sources = model.data_files();
    sources.emplace_back(model_path);
    for (const auto& [input, file] : options.inputs.files) sources.push_back(file);
    outputs.validate(sources);

    report::Report report = analysis::profile(model, options, [&](const std::string& stage) { progress.begin(stage); });
    report.model = std::filesystem::path(model_path).filename();
    return report;
  }
};

}  // namespace

void add_profile_command(CLI::App& program, Action& action) {
  const auto command = std::make_shared<ProfileCommand>();
  CLI::App& app = *program.add_subcommand(
      "profile", "Place a model's nodes, run it, and say where the time goes and what to change");
  app.add_option("MODEL", command->model_path, "An .onnx file, or ONNX text in an .onnxtxt file")
      ->required()
      ->type_name("");
  add_input_flags(app, command->inputs, command->options);
  add_release_flags(app, command->options);
  add_session_flags(app, command->options);
  add_run_flags(app, command->options);
  command->outputs.add_flags(app);
  app.callback([command, &action] { action = [command] { return command->run(); }; });
}

}  // namespace ortdiag::cli
