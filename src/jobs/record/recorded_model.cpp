#include "recorded_model.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "../advise.hpp"
#include "ortdiag/core/channel.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/engines/recording.hpp"
#include "ortdiag/graph/size_assumptions.hpp"
#include "ortdiag/inputs/cache.hpp"
#include "ortdiag/inputs/input_sizes.hpp"
#include "ortdiag/system/child_process.hpp"

namespace ortdiag::jobs {
namespace {

using observation::SessionSetup;

void stay_silent(const std::string& /*stage*/) {}

// The program's own file is better than a copy, since its weights may lie beside it.
std::filesystem::path file_to_read(const observation::RecordedModel& model) {
  struct stat status{};
  const bool exists = stat(model.path.c_str(), &status) == 0;
  const int64_t stamp = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
  if (exists && stamp == model.stamp) return model.path;
  if (!model.copy.empty()) return model.copy;
  throw InputError(model.path.empty() ? "the temporary folder had no room for its bytes"
                                      : "its file was changed or removed while the program ran");
}

// By the names of the dynamic axes if that gives the same shapes, since commands are then short.
inputs::InputRequest request_for(const graph::Graph& graph, const observation::RunGroup& group) {
  inputs::InputRequest by_input;
  for (const observation::RecordedInput& input : group.inputs.value()) {
    if (input.shape && graph.inputs.contains(input.name))
      by_input.shapes[input.name] = *input.shape;
  }
  inputs::InputRequest by_axis;
  for (const graph::InputAxis& axis : graph::open_axes(graph)) {
    const auto shape = by_input.shapes.find(axis.input);
    if (shape != by_input.shapes.end() && axis.axis < shape->second.size())
      by_axis.dims[graph::label_of(graph, axis)] = shape->second[axis.axis];
  }
  return inputs::size_inputs(graph, by_axis).shapes == by_input.shapes ? by_axis : by_input;
}

placement::Level level_of(const SessionSetup& setup) {
  const auto level = setup.session_options.find("graph_optimization_level");
  if (level == setup.session_options.end()) return placement::Level::All;
  if (level->second == "ORT_DISABLE_ALL") return placement::Level::None;
  if (level->second == "ORT_ENABLE_EXTENDED") return placement::Level::Extended;
  return level->second == "ORT_ENABLE_BASIC" ? placement::Level::Basic : placement::Level::All;
}

ProfileOptions options_of(const SessionSetup& setup, const observation::RunGroup& group,
                          const std::string& estimated_gpu) {
  ProfileOptions options;
  options.release = placement::Release::nearest(setup.ort_version).name();
  options.level = level_of(setup);
  options.io = group.keeps_data_on_gpu() ? runtime::Io::Device : runtime::Io::Host;
  options.runtime.provider_options = setup.asked_cuda_options;
  options.estimated_gpu = timeline::gpu_named(setup.gpu) ? setup.gpu : estimated_gpu;
  return options;
}

std::optional<double> replay_if_needed(const SessionSetup& setup, const graph::Model& model,
                                       const ProfileOptions& options) {
  if (!findings::has_changing_shapes(setup) || findings::observed_shape_change(setup))
    return std::nullopt;
  if (!inputs::find_cache(model.graph()).empty()) return std::nullopt;
  constexpr size_t kMostShapes = 10;
  std::vector<inputs::InputRequest> requests;
  for (const observation::RunGroup& group : setup.groups) {
    if (group.inputs && requests.size() < kMostShapes)
      requests.push_back(request_for(model.graph(), group));
  }
  if (requests.size() < 2) return std::nullopt;
  return engines::replay_shape_changes(setup, model, options, requests);
}

engines::Observation estimate_group(
    const observation::RunGroup& group, const graph::Model& model, const ProfileOptions& options,
    const std::optional<observation::ProviderFailure>& missing_cuda) {
  // Saved values can tell which branch ran.
  const inputs::InputRequest request =
      group.values.empty() ? options.inputs : inputs::InputRequest{.file_sets = {group.values}};
  const auto session = engines::estimate_engine(missing_cuda)->open(model, options, stay_silent);
  return session->observe(request, engines::CheckOutputs::Never);
}

report::Report report_on_group(const SessionSetup& setup, size_t group,
                               const engines::Observation& estimated,
                               const ProfileOptions& options) {
  Notes notes;
  std::optional<engines::Observation> traced;
  if (setup.is_on_cuda()) {
    traced = engines::observe_traced_runs(setup, group, estimated, options, notes);
  } else {
    notes.push_back(
        Note::warning("the session ran on the CPU. The placement is what CUDA's would be."));
  }
  report::Report report = report_on(traced ? *traced : estimated, options.model_path);
  if (!traced) {
    report.timing = engines::recorded_timing(setup, group);
    report.spans.clear();
  }
  report.model = setup.name;
  report.notes.insert(report.notes.begin(), notes.begin(), notes.end());
  for (report::Input& input : report.inputs) input.values = "the program's";
  return report;
}

// `latency` is the measured one.
findings::ModelFacts facts_from(const engines::Observation& estimated, double latency) {
  const timeline::Breakdown& time = estimated.estimated.value();
  const bool is_whole =
      std::ranges::all_of(estimated.sized_run.sizes, &timeline::StepSize::is_known);
  findings::ModelFacts facts{.card = estimated.card.value().name};
  if (is_whole) facts.estimate_on_cuda = time.total;

  const double run_time = is_whole ? time.total : std::max(time.total, latency);
  for (size_t i = 0; i < estimated.sized_run.copies.size(); ++i) {
    const timeline::Copy& copy = estimated.sized_run.copies[i];
    const bool is_of_caller =
        copy.kind == timeline::CopyKind::Input || copy.kind == timeline::CopyKind::Output;
    if (is_of_caller && copy.tensor)
      facts.copy_shares[graph::user_name(*copy.tensor)] += time.by_copy[i] / run_time;
  }
  const graph::Graph& graph = estimated.model->original.value().graph();
  const auto is_convolution = [](const graph::Node& node) {
    return node.op.is(Trait::Convolution);
  };
  facts.has_convolutions = std::ranges::any_of(graph.nodes(), is_convolution);
  facts.has_cache = !inputs::find_cache(graph).empty();
  return facts;
}

ModelAnalysis analyse_here(const SessionSetup& setup,
                           const std::optional<observation::ProviderFailure>& missing_cuda,
                           const std::string& shown_path, const std::string& estimated_gpu) {
  const size_t index = setup.main_group().value();
  const observation::RunGroup& group = setup.groups[index];
  const graph::Model model = graph::Model::load(file_to_read(setup.model.value()));
  ProfileOptions options = options_of(setup, group, estimated_gpu);
  options.model_path = shown_path;
  options.inputs = request_for(model.graph(), group);
  // This comes first, so that no trial of a rewrite disturbs it.
  const std::optional<double> shape_change = replay_if_needed(setup, model, options);

  Adviser adviser(model, options, stay_silent);
  const engines::Observation estimated = estimate_group(group, model, options, missing_cuda);
  report::Report report = report_on_group(setup, index, estimated, options);
  adviser.advise(estimated, report);
  findings::ModelFacts facts = facts_from(estimated, group.typical().median());
  facts.replayed_shape_change = shape_change;
  return {.report = std::move(report), .facts = std::move(facts)};
}

// JSON has no empty number, so an optional one travels as a list of none or one.
nlohmann::json to_message(const ModelAnalysis& analysis) {
  const auto listed = [](std::optional<double> number) {
    return number ? std::vector{*number} : std::vector<double>();
  };
  const findings::ModelFacts& facts = analysis.facts;
  return {{"report", report::to_json(analysis.report.value())},
          {"estimate_on_cuda", listed(facts.estimate_on_cuda)},
          {"card", facts.card},
          {"copy_shares", facts.copy_shares},
          {"has_convolutions", facts.has_convolutions},
          {"has_cache", facts.has_cache},
          {"replayed_shape_change", listed(facts.replayed_shape_change)}};
}

ModelAnalysis from_message(const nlohmann::json& message) {
  if (message.contains("error")) return {.why_no_report = message["error"]};
  const auto number = [&](const char* key) {
    return message.at(key).empty() ? std::nullopt : std::optional(message[key][0].get<double>());
  };
  return {.report = report::from_json(message.at("report").get<std::string>(), "a model's report"),
          .facts = {.estimate_on_cuda = number("estimate_on_cuda"),
                    .card = message.at("card"),
                    .copy_shares = message.at("copy_shares"),
                    .has_convolutions = message.at("has_convolutions"),
                    .has_cache = message.at("has_cache"),
                    .replayed_shape_change = number("replayed_shape_change")}};
}

}  // namespace

ModelAnalysis analyse_recorded_model(
    const SessionSetup& setup, const std::optional<observation::ProviderFailure>& missing_cuda,
    const std::string& shown_path, const std::string& estimated_gpu) {
  system::ChildProcess child([&](int socket) {
    nlohmann::json message;
    try {
      message = to_message(analyse_here(setup, missing_cuda, shown_path, estimated_gpu));
    } catch (const std::exception& error) {
      message = {{"error", error.what()}};
    }
    send_message(socket, nlohmann::json::to_msgpack(message));
  });
  const std::optional<std::vector<uint8_t>> bytes = receive_message(child.socket());
  if (bytes) return from_message(nlohmann::json::from_msgpack(*bytes));
  return {.why_no_report =
              fmt::format("its analysis crashed ({})", system::format_wait_status(child.wait()))};
}

}  // namespace ortdiag::jobs
