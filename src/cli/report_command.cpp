#include <memory>

#include "commands.hpp"
#include "ortdiag/cli/cli.hpp"
#include "ortdiag/core/files.hpp"
#include "outputs.hpp"
#include "recording_folder.hpp"

namespace ortdiag::cli {
namespace {

struct ReportCommand {
  std::string path;
  Outputs outputs;

  int show_recording(const std::filesystem::path& folder) const {
    const report::ProgramReport report = read_recording(folder);
    std::vector<std::filesystem::path> sources;
    for (const std::string& name : files_of(report)) sources.push_back(folder / name);
    outputs.validate(sources);
    outputs.write(report, folder_in_words(folder));
    return kDone;
  }

  int run() const {
    if (const auto folder = recording_folder_at(path)) return show_recording(*folder);
    const report::Report report = report::from_json(MappedFile(path).bytes(), path);
    outputs.validate(std::array{std::filesystem::path(path)});
    outputs.write(report);
    return kDone;
  }
};

}  // namespace

void add_report_command(CLI::App& program, Action& action) {
  const auto command = std::make_shared<ReportCommand>();
  CLI::App& app =
      *program.add_subcommand("report", "Show a saved report, or write it in another format");
  app.add_option("REPORT", command->path,
                 "A file that --json or --html wrote, or a folder that `record` wrote")
      ->required()
      ->type_name("");
  command->outputs.add_flags(app);
  app.callback([command, &action] { action = [command] { return command->run(); }; });
}

}  // namespace ortdiag::cli
