#include "model_command.hpp"

#include <fmt/format.h>

#include "flags.hpp"
#include "model_file.hpp"
#include "ortdiag/cli/cli.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/inputs/input_sizes.hpp"
#include "progress_line.hpp"

namespace ortdiag::cli {
namespace {

namespace fs = std::filesystem;

// Of several models, each takes the sizes and inputs that it has a name for.
void keep_own_settings(const graph::Graph& graph, jobs::ProfileOptions& options,
                       std::set<std::string>& used_names) {
  const auto lacks_input = [&](const auto& setting) {
    return !graph.inputs.contains(setting.first);
  };
  const auto lacks_dim = [&](const auto& setting) {
    return !inputs::has_open_dim(graph, setting.first);
  };
  const auto keep = [&](auto& settings, const auto& is_foreign) {
    std::erase_if(settings, is_foreign);
    for (const auto& setting : settings) used_names.insert(setting.first);
  };
  keep(options.inputs.dims, lacks_dim);
  keep(options.inputs.shapes, lacks_input);
  keep(options.inputs.files, lacks_input);
  if (inputs::has_open_dim(graph, options.swept_dim)) {
    used_names.insert(options.swept_dim);
  } else {
    options.swept_lengths.clear();
  }
}

std::vector<std::string> unused_names(const jobs::ProfileOptions& options,
                                      const std::set<std::string>& used) {
  std::vector<std::string> names;
  for (const auto& [name, size] : options.inputs.dims) names.push_back(name);
  for (const auto& [name, shape] : options.inputs.shapes) names.push_back(name);
  for (const auto& [name, file] : options.inputs.files) names.push_back(name);
  if (!options.swept_lengths.empty()) names.push_back(options.swept_dim);
  std::erase_if(names, [&](const std::string& name) { return used.contains(name); });
  return names;
}

// "unet-model" for unet/model.onnx.
std::string report_stem(const std::string& name) {
  std::string stem = fs::path(name).replace_extension();
  std::ranges::replace(stem, '/', '-');
  return stem;
}

}  // namespace

void ModelCommand::add_flags(CLI::App& app) {
  app.add_option("MODEL", model_paths,
                 "An .onnx file, ONNX text in an .onnxtxt file, several of them, or a folder")
      ->required()
      ->type_name("");
  add_input_flags(app, inputs, options);
  add_release_flags(app, options);
  add_session_flags(app, options);
  outputs.add_flags(app);
  gate.add_flags(app);
}

// `used_names` is null for a lone model.
report::Report ModelCommand::analyse(Job job, const ListedModel& listed, const Outputs& places,
                                     std::set<std::string>* used_names) const {
  ProgressLine progress;
  const auto tell = [&](const std::string& stage) {
    progress.begin(used_names ? printable(listed.name) + ": " + stage : stage);
  };
  tell("reading the model");
  const graph::Model model = graph::Model::load(listed.path);
  places.validate(files_read(model, listed.path, options));

  jobs::ProfileOptions own = options;
  own.model_path = listed.path;
  own.advises = true;
  if (used_names) keep_own_settings(model.graph(), own, *used_names);
  const Notes size_notes = jobs::add_known_sizes(model, own);
  report::Report report = job(model, own, tell);
  report.model = listed.name;
  std::ranges::copy(size_notes, std::back_inserter(report.notes));
  std::ranges::copy(card_notes_, std::back_inserter(report.notes));
  gate.filter(report);
  return report;
}

int ModelCommand::exit_status(const report::Report& report, const std::string& lead) const {
  const int status = gate.check(report, lead);
  if (report.provider_failure) {
    print_error(fmt::format("your ONNX Runtime cannot use the GPU: {}",
                            printable(*report.provider_failure)));
    return kEnvironment;
  }
  const bool is_wrong =
      report.self_check && report.self_check->status == report::SelfCheck::Status::Mismatch;
  return is_wrong ? kCheckFailed : status;
}

int ModelCommand::run_several(Job job) const {
  const std::vector<ListedModel> models = list_models(model_paths);
  outputs.make_folders();
  int status = kDone;
  std::vector<report::Report> reports;
  std::set<std::string> used_names;
  for (const ListedModel& listed : models) {
    try {
      reports.push_back(
          analyse(job, listed, outputs.for_model(report_stem(listed.name)), &used_names));
    } catch (const InputError& error) {
      print_error(fmt::format("{}: {}", printable(listed.name), printable(error.what())));
      status = kBadInput;
    }
  }
  if (reports.empty()) return status;
  if (const std::vector<std::string> unused = unused_names(options, used_names); !unused.empty())
    throw InputError(
        fmt::format("no model has an input or a dynamic axis '{}'; leave it out", unused[0]));

  std::ranges::stable_sort(reports, report::is_worse);
  Outputs::print([&](bool colour) { return report::to_overview(reports, colour); });
  for (const report::Report& report : reports) {
    Outputs::print([](bool) { return "\n" + std::string(100, '-') + "\n"; });
    outputs.for_model(report_stem(report.model)).write(report);
    status = std::max(status, exit_status(report, report.model + ": "));
  }
  return status;
}

int ModelCommand::run(Job job) {
  for (const std::string& word : model_paths) {
    const bool is_setting = word.find('=') != std::string::npos && !fs::exists(word);
    if (is_setting && model_paths.size() > 1) {
      throw InputError(fmt::format(
          "'{}' is no file; repeat the flag before it, as in --dim a=1 --dim b=2", word));
    }
  }
  apply(inputs, options);
  card_notes_ = choose_card(options);
  const std::string& path = model_paths.front();
  if (std::error_code ignored; model_paths.size() > 1 || fs::is_directory(path, ignored))
    return run_several(job);
  const report::Report report = analyse(job, {path, fs::path(path).filename()}, outputs, nullptr);
  outputs.write(report);
  return exit_status(report, "");
}

}  // namespace ortdiag::cli
