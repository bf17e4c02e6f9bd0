#include <memory>

#include "commands.hpp"
#include "flags.hpp"
#include "gate.hpp"
#include "ortdiag/jobs/profile.hpp"
#include "outputs.hpp"
#include "progress_line.hpp"

namespace ortdiag::cli {
namespace {

struct ImportCommand {
  std::string profile_path;
  std::string model_path;
  jobs::ProfileOptions options;
  Outputs outputs;
  Gate gate;

  int run() const {
    report::Report report = analyse();
    gate.filter(report);
    outputs.write(report);
    return gate.check(report);
  }

  report::Report analyse() const {
    ProgressLine progress;
    std::optional<graph::Model> model;
    std::vector<std::filesystem::path> sources;
    if (!model_path.empty()) {
      progress.begin("reading the model");
      sources = model.emplace(graph::Model::load(model_path)).data_files();
    }
    sources.insert(sources.end(), {profile_path, model_path});
    outputs.validate(sources);

    const auto tell = [&](const std::string& stage) { progress.begin(stage); };
    report::Report report = jobs::report_on(
        engines::read_ort_profile(profile_path, model ? &*model : nullptr, options, tell),
        model_path);
    report.model = std::filesystem::path(model ? model_path : profile_path).filename();
    return report;
  }
};

}  // namespace

void add_import_command(CLI::App& program, Action& action) {
  const auto command = std::make_shared<ImportCommand>();
  CLI::App& app = *program.add_subcommand(
      "import", "Report on a profile that your own ONNX Runtime session wrote");
  app.add_option("PROFILE", command->profile_path, "The file that enable_profiling writes")
      ->required()
      ->type_name("");
  app.add_option("--model", command->model_path,
                 "The model that was profiled, for reasons, remedies and islands")
      ->option_text("FILE");
  add_release_flags(app, command->options);
  add_level_flag(app, command->options);
  command->outputs.add_flags(app);
  command->gate.add_flags(app);
  app.callback([command, &action] { action = [command] { return command->run(); }; });
}

}  // namespace ortdiag::cli
