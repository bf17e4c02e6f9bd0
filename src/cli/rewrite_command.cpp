#include "choice.hpp"
#include "commands.hpp"
#include "flags.hpp"
#include "model_file.hpp"
#include "ortdiag/changes/instructions.hpp"
#include "ortdiag/cli/cli.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/engines/cpu_runner.hpp"
#include "ortdiag/jobs/rewrite.hpp"
#include "outputs.hpp"
#include "progress_line.hpp"

namespace ortdiag::cli {
namespace {

namespace fs = std::filesystem;

int print_passes() {
  for (const passes::Pass* pass : passes::kAllPasses) {
    print_output(
        fmt::format("{:<18}{}{}\n", pass->name, pass->summary,
                    pass->is_opt_in() ? fmt::format(" Needs {}.", pass->opt_in.flag) : ""));
  }
  return kDone;
}

struct RewriteCommand {
  std::string model_path;
  jobs::RewriteOptions options;
  InputFlags inputs;
  std::vector<std::string> pins;
  std::vector<std::string> only;
  std::vector<std::string> skipped;
  std::set<std::string_view> given_flags;  // Those that switch passes on.
  const CLI::Option* group_norm_flag = nullptr;
  std::string python;
  const CLI::Option* release_flag = nullptr;
  Outputs outputs;
  bool is_dry_run = false;
  bool lists_passes = false;

  int run() {
    if (lists_passes) return print_passes();
    if (model_path.empty())
      throw InputError("MODEL is required; try `ortdiag rewrite model.onnx`, or --help");
    choose_passes();
    if (given_flags.contains(passes::kFuseFlag.flag) && !*group_norm_flag)
      options.group_norm = passes::GroupNormForm::Contrib;
    read_dimensions();
    find_own_runtime();
    const Notes card_notes = choose_card(options.session);
    report::RewriteReport report = rewrite();
    report.notes.insert(report.notes.end(), card_notes.begin(), card_notes.end());
    outputs.write(Outputs::Formats{[&](bool colour) { return report::to_terminal(report, colour); },
                                   [&] { return report::to_json(report); }});
    if (!report.has_failed()) return kDone;
    print_error(fmt::format("nothing was written: {}", printable(report.verification.problem)));
    return report.verification.status == report::Verification::Status::Mismatch ? kCheckFailed
                                                                                : kBadInput;
  }

  void choose_passes() {
    options.passes.clear();
    for (const passes::Pass* pass : passes::kAllPasses) {
      const bool is_named = std::ranges::count(only, pass->name) > 0;
      const bool is_allowed = !pass->is_opt_in() || given_flags.contains(pass->opt_in.flag);
      if (is_named && !is_allowed) {
        throw InputError(fmt::format("the pass '{}' {}; add {} to allow that", pass->name,
                                     pass->changes_results()
                                         ? "changes results by more than rounding"
                                         : "changes what the model needs",
                                     pass->opt_in.flag));
      }
      const bool is_wanted = is_allowed && (only.empty() || is_named || pass->changes_results());
      if (is_wanted && std::ranges::count(skipped, pass->name) == 0) options.passes.insert(pass);
    }
  }

  void find_own_runtime() {
    if (python.empty()) return;
    options.own_runtime = system::find_onnxruntime(python);
    const std::string version = engines::version_of(*options.own_runtime);
    std::string& release = options.session.release;
    if (*release_flag &&
        &placement::Release::nearest(release) != &placement::Release::nearest(version)) {
      throw InputError(fmt::format("--ort names {}, but {} has ONNX Runtime {}; leave one out",
                                   release, python, version));
    }
    release = version;
  }

  void read_dimensions() {
    apply(inputs, options.session);
    if (!options.session.swept_lengths.empty())
      throw InputError("--dim takes one size here, that of the first verification run");
    options.pinned_dims = parse_pins(pins);
  }

  report::RewriteReport rewrite() {
    ProgressLine progress;
    progress.begin("reading the model");
    const graph::Model model = graph::Model::load(model_path);
    if (outputs.model.empty()) outputs.model = changes::rewritten_path(model_path);
    const std::vector<fs::path> sources = files_read(model, model_path, options.session);
    outputs.validate(sources);
    check_model_name(outputs.model);
    if (!is_dry_run) check_model_writable(outputs.model, sources);
    options.session.model_path = model_path;
    jobs::add_known_sizes(model, options.session);

    jobs::Rewritten result =
        jobs::rewrite(model, options, [&](const std::string& stage) { progress.begin(stage); });
    result.report.model = fs::path(model_path).filename();
    result.report.output = outputs.model;
    if (!is_dry_run && !result.report.has_failed()) {
      progress.begin("writing the model");
      save_like(result.model, outputs.model, model, model_path);
      result.report.is_written = true;
    }
    return std::move(result.report);
  }
};

void add_pass_flags(CLI::App& app, RewriteCommand& command) {
  using passes::GroupNormForm;
  add_choice(
      app, "--groupnorm", command.options.group_norm,
      {{"portable", GroupNormForm::Portable},
       {"contrib", GroupNormForm::Contrib},
       {"standard", GroupNormForm::Standard}},
      "GroupNorm's form: standard nodes, one kernel that needs CUDA (the default with --fuse), or "
      "GroupNormalization");
  command.group_norm_flag = app.get_option("--groupnorm");
  app.add_option("--pin", command.pins, "Fix a dynamic axis in the result")
      ->option_text("NAME=8")
      ->allow_extra_args(false);
  std::vector<std::string> names;
  for (const passes::Pass* pass : passes::kAllPasses) {
    names.emplace_back(pass->name);
    const std::string flag(pass->opt_in.flag);
    if (flag.empty() || app.get_option_no_throw(flag)) continue;
    app.add_flag_callback(
        flag, [&command, pass] { command.given_flags.insert(pass->opt_in.flag); },
        std::string(pass->opt_in.help));
  }
  app.add_flag_callback(
      "--assume-nothing", [&command] { command.options.may_assume = false; },
      "Keep the result right for empty and very long inputs too, whatever that costs");
  app.add_flag("--for-cuda-graph", command.options.for_cuda_graph,
               "Remove copies even where that is estimated to pay only with a CUDA graph");
  for (const auto& [flag, list, help] :
       {std::tuple("--passes", &command.only, "Run only these passes"),
        {"--skip", &command.skipped, "Leave these passes out"}}) {
    app.add_option(flag, *list, help)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::IsMember(names))
        ->option_text("A,B");
  }
  app.add_flag("--list-passes", command.lists_passes, "List the passes and exit");
}

}  // namespace

void add_rewrite_command(CLI::App& program, Action& action) {
  const auto command = std::make_shared<RewriteCommand>();
  CLI::App& app = *program.add_subcommand("rewrite",
                                          "Write a verified equivalent of a model, without the CPU "
                                          "nodes and copies that can be avoided");
  app.add_option("MODEL", command->model_path, "An .onnx file, or ONNX text in an .onnxtxt file")
      ->type_name("");
  app.add_option("-o,--output", command->outputs.model,
                 "Where to write; by default MODEL's name with .opt.onnx")
      ->option_text("FILE");
  add_release_flags(app, command->options.session);
  command->release_flag = app.get_option("--ort");
  app.add_option("--python", command->python,
                 "Rewrite for that Python's onnxruntime, and verify the result there too")
      ->option_text("FILE");
  add_gpu_flag(app, command->options.session.estimated_gpu);
  add_pass_flags(app, *command);
  add_tolerance_flag(app, command->options.tolerance);
  app.add_flag("--dry-run", command->is_dry_run, "Do everything but write the model");
  app.add_flag_callback(
      "--no-verify", [command] { command->options.verify = false; },
      "Do not run or place the two models");
  add_input_flags(*app.add_option_group("Inputs for the estimate and the first verification run"),
                  command->inputs, command->options.session);
  app.add_option("--json", command->outputs.json, "Write the summary as JSON; - is standard output")
      ->option_text("FILE");
  app.callback([command, &action] { action = [command] { return command->run(); }; });
}

}  // namespace ortdiag::cli
