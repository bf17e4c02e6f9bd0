#include <fmt/ranges.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands.hpp"
#include "flags.hpp"
#include "ortdiag/cli/cli.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/engines/recording.hpp"
#include "ortdiag/system/foreground.hpp"
#include "ortdiag/system/gpu.hpp"
#include "outputs.hpp"
#include "progress_line.hpp"
#include "recording_folder.hpp"

namespace ortdiag::cli {
namespace {

constexpr const char* kNoSession =
    "no ONNX Runtime session was seen, so nothing was written. `record` sees Python programs, "
    "unless they run with -I, -E or -S, or clear PYTHONPATH. In C, C++ or C#, turn on ONNX "
    "Runtime's profiling, and give its file to `ortdiag import`";

const char* why_nothing_was_recorded(const observation::Recording& recording, int status) {
  if (recording.failed_creations.count > 0) {
    return "the program could not make any session, so nothing was written; `ortdiag diagnose` on "
           "its model may say why";
  }
  if (status == 0) return kNoSession;
  return "the program failed, and no ONNX Runtime session was seen before that, so nothing was "
         "written; see its own messages";
}

struct RecordCommand {
  std::vector<std::string> words;
  std::string title;
  jobs::RecordOptions options{.folder = "ortdiag-recording"};

  // The exit status is the program's, whatever becomes of the report.
  int run() {
    check_recording_folder(options.folder);
    choose_estimated_gpu();
    return system::end_like(record());
  }

  void choose_estimated_gpu() {
    options.has_gpu = !options.estimated_gpu.empty() || system::present_gpu_name();
    jobs::ProfileOptions chosen;
    chosen.estimated_gpu = options.estimated_gpu;
    choose_card(chosen);
    timeline::find_gpu(chosen.estimated_gpu);
    options.estimated_gpu = chosen.estimated_gpu;
  }

  // Gives the status as waitpid does.
  int record() const {
    const TemporaryFolder spool;
    const auto variables = engines::recorder_variables(spool.path(), options.saves_values);
    const auto begin = std::chrono::steady_clock::now();
    const int status = system::run_in_foreground(words, variables);
    const auto end = std::chrono::steady_clock::now();
    try {
      write_report(engines::read_spool(spool.path(), begin, end), status);
    } catch (const std::exception& error) {
      print_error(fmt::format("the recording was not written: {}", error.what()));
    }
    return status;
  }

  void write_report(const observation::Recording& recording, int status) const {
    if (recording.setups.empty()) {
      for (const Note& note : recording.notes) print_error(note.to_text());
      print_error(why_nothing_was_recorded(recording, status));
      return;
    }
    jobs::RecordResult result = analyse(recording);
    report::ProgramReport& report = result.report;
    report.program = title.empty() ? command_line() : title;
    if (WIFEXITED(status)) {
      report.exit_status = WEXITSTATUS(status);
    } else {
      report.signal = WTERMSIG(status);
    }
    write_recording(result, options.folder);
    // Standard output is the program's.
    const std::string screen = report::to_first_screen(report, wants_colour(STDERR_FILENO));
    std::cerr << '\n' << screen << folder_in_words(options.folder);
  }

  jobs::RecordResult analyse(const observation::Recording& recording) const {
    ProgressLine progress;
    return jobs::report_on_program(recording, options,
                                   [&](const std::string& stage) { progress.begin(stage); });
  }

  std::string command_line() const {
    constexpr size_t kLongest = 120;
    std::vector<std::string> quoted;
    std::ranges::transform(words, std::back_inserter(quoted), shell_word);
    const std::string line = fmt::to_string(fmt::join(quoted, " "));
    return line.size() <= kLongest ? line : line.substr(0, kLongest) + "...";
  }
};

}  // namespace

void add_record_command(CLI::App& program, Action& action, std::vector<std::string> recorded) {
  const auto command = std::make_shared<RecordCommand>(std::move(recorded));
  CLI::App& app = *program.add_subcommand(
      "record", "Run an unchanged Python program, and say where its time goes and what to change");
  app.usage("ortdiag record [OPTIONS] -- python app.py [ARGUMENTS...]");
  // So that a missing "--" gets a message of ours.
  app.allow_extras();
  app.add_option("-o,--output", command->options.folder,
                 "Where the reports go; by default ortdiag-recording")
      ->option_text("FOLDER");
  app.add_flag(
      "--save-values", command->options.saves_values,
      "Keep some runs' inputs as .npz files for --input, and models that were given as bytes");
  app.add_option("--title", command->title,
                 "The program's name in the report; by default, the command")
      ->option_text("TEXT");
  add_gpu_flag(app, command->options.estimated_gpu);
  app.callback([command, &action, &app] {
    if (command->words.empty() || !app.remaining().empty()) {
      throw InputError(
          "record takes its own flags, then two dashes and the program, as in "
          "`ortdiag record -o FOLDER -- python app.py`");
    }
    action = [command] { return command->run(); };
  });
}

}  // namespace ortdiag::cli
