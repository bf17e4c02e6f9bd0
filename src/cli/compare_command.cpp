#include <fmt/format.h>

#include <memory>

#include "commands.hpp"
#include "engine_flags.hpp"
#include "flags.hpp"
#include "ortdiag/cli/cli.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/jobs/compare.hpp"
#include "outputs.hpp"
#include "progress_line.hpp"

namespace ortdiag::cli {
namespace {

namespace fs = std::filesystem;
using report::Pair;

bool is_saved_report(const fs::path& path) {
  const std::string extension = CLI::detail::to_lower(path.extension());
  return extension == ".json" || extension == ".html";
}

struct CompareCommand {
  Pair<std::string> paths;
  jobs::ProfileOptions options;
  InputFlags inputs;
  EngineFlags engine;
  Outputs outputs;
  bool only_diagnose = false;
  double tolerance_percent = 5;
  verify::Tolerance output_tolerance;
  std::string fail_on;
  std::vector<const CLI::Option*> model_flags;

  int run() {
    Pair<std::string> labels = paths;
    const jobs::ComparedReports compared = is_saved_report(paths.a) || is_saved_report(paths.b)
                                               ? read_reports()
                                               : analyse_models(labels);
    const report::Comparison comparison = jobs::compare(compared, labels, tolerance_percent / 100);
    outputs.write(
        Outputs::Formats{[&](bool colour) { return report::to_terminal(comparison, colour); },
                         [&] { return report::to_json(comparison); },
                         [&] { return report::to_markdown(comparison); }});
    if (fail_on.empty() || comparison.regressions.empty()) return kDone;
    print_error(
        fmt::format("--fail-on regression: B {}", printable(listed(comparison.regressions))));
    return kCheckFailed;
  }

  jobs::ComparedReports read_reports() const {
    if (!is_saved_report(paths.a) || !is_saved_report(paths.b))
      throw InputError(
          "give two saved reports or two models; `ortdiag profile MODEL --json FILE` saves a "
          "report");
    for (const CLI::Option* flag : model_flags) {
      if (*flag)
        throw InputError(
            fmt::format("{} cannot change a saved report; leave it out", flag->get_name()));
    }
    if (output_tolerance.share)
      throw InputError(
          "a saved report holds no outputs; give two models, or no --output-tolerance");
    outputs.validate(std::array{fs::path(paths.a), fs::path(paths.b)});
    const auto read = [](const std::string& path) {
      return report::from_json(MappedFile(path).bytes(), path);
    };
    return {{read(paths.a), read(paths.b)}};
  }

  Pair<jobs::ProfileOptions> options_of_each() {
    apply(inputs, options);
    choose_card(options);
    if (!options.swept_lengths.empty()) throw InputError("compare takes one size for each --dim");
    const std::vector<std::string> releases = CLI::detail::split(options.release, ',');
    if (releases.size() > 2)
      throw InputError("--ort takes one release, or two as in --ort 1.22,1.30");
    if (paths.b.empty() && releases.size() < 2 && !engine.name_two())
      throw InputError(
          "there is nothing to compare with; give a second model, two releases as in --ort "
          "1.22,1.30, two engines as in --engine builtin,onnxruntime, or two values of a "
          "--provider-option");
    if (output_tolerance.share && (only_diagnose || paths.b.empty()))
      throw InputError("--output-tolerance needs two models that run; leave it out, or --no-run");
    if (const auto flag = engine.first_given(); flag && only_diagnose)
      throw InputError(fmt::format("with --no-run nothing runs, so leave out {}", *flag));
    Pair<jobs::ProfileOptions> each{options, options};
    engine.apply(each.a);
    engine.apply(each.b, true);
    each.a.release = releases.front();
    each.b.release = releases.back();
    return each;
  }

  jobs::ComparedReports analyse_models(Pair<std::string>& labels) {
    Pair<jobs::ProfileOptions> each = options_of_each();
    if (paths.b.empty()) labels.b = paths.a;
    ProgressLine progress;
    progress.begin("reading the models");
    const graph::Model a = graph::Model::load(labels.a);
    const graph::Model b = graph::Model::load(labels.b);
    std::vector<fs::path> sources{labels.a, labels.b};
    for (const graph::Model* model : {&a, &b})
      std::ranges::copy(model->data_files(), std::back_inserter(sources));
    std::ranges::move(options.inputs.paths(), std::back_inserter(sources));
    outputs.validate(sources);
    each.a.model_path = labels.a;
    each.b.model_path = labels.b;
    jobs::add_known_sizes(a, each.a);
    each.b.inputs.known = each.a.inputs.known;

    jobs::ComparedReports compared = (only_diagnose ? jobs::diagnose_both : jobs::profile_both)(
        {&a, &b}, each, [&](const std::string& stage) { progress.begin(stage); });
    // With one model, each engine's self-check has done this.
    if (!paths.b.empty() && !output_tolerance.is_off) {
      progress.begin("comparing the outputs (--output-tolerance none skips this)");
      if (only_diagnose) {
        compared.notes.emplace_back("With --no-run, the outputs are not compared.");
      } else {
        jobs::compare_outputs(compared, {&a, &b}, each.a, output_tolerance);
      }
    }
    const auto runtime_in_words = [&](const report::Report& report, jobs::EngineChoice choice) {
      if (each.a.engine != each.b.engine && choice == jobs::EngineChoice::Builtin)
        return std::string(" on the built-in engine");
      return " on ONNX Runtime " + report.ort_release;
    };
    labels.a += runtime_in_words(compared.reports.a, each.a.engine);
    labels.b += runtime_in_words(compared.reports.b, each.b.engine);
    return compared;
  }
};

}  // namespace

void add_compare_command(CLI::App& program, Action& action) {
  const auto command = std::make_shared<CompareCommand>();
  CLI::App& app = *program.add_subcommand(
      "compare",
      "Show what changed between two models, two saved reports, two releases or two engines");
  app.add_option("A", command->paths.a, "The model or report from before")
      ->required()
      ->type_name("");
  app.add_option("B", command->paths.b, "The one from after")->type_name("");
  app.add_option("--fail-on", command->fail_on,
                 "Exit with status 1 if B gives other outputs, is slower, or has more fallbacks or "
                 "Memcpy nodes")
      ->check(CLI::IsMember({"regression"}))
      ->option_text("regression");
  app.add_option("--tolerance", command->tolerance_percent,
                 "The change of time, in percent, that is no difference")
      ->check(number_up_to(1000))
      ->capture_default_str();
  add_tolerance_flag(app, command->output_tolerance);
  app.add_option("--json", command->outputs.json,
                 "Write the comparison as JSON; - is standard output")
      ->option_text("FILE");
  app.add_option("--markdown", command->outputs.markdown, "Write it for a pull request")
      ->option_text("FILE");

  const size_t common_flags = app.get_options().size();
  app.add_flag("--no-run", command->only_diagnose,
               "Only diagnose the models, and compare the estimates");
  add_input_flags(app, command->inputs, command->options);
  add_release_flags(app, command->options);
  add_session_flags(app, command->options);
  add_run_flags(app, command->options);
  command->engine.add_to(app, 2);
  const std::vector<CLI::Option*> flags = app.get_options();
  command->model_flags.assign(flags.begin() + static_cast<ptrdiff_t>(common_flags), flags.end());
  app.callback([command, &action] { action = [command] { return command->run(); }; });
}

}  // namespace ortdiag::cli
