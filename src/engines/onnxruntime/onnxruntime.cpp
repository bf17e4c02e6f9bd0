// Each set of inputs gets two processes. A profiled one tells where the time goes. Then one that
// no profiler has touched gives the latency, the memory and the outputs.
#include <fmt/format.h>

#include "../prediction.hpp"
#include "../running.hpp"
#include "check_outputs.hpp"
#include "interpret.hpp"
#include "ortdiag/inputs/input_sizes.hpp"
#include "placed_as_run.hpp"
#include "staged_model.hpp"

namespace ortdiag::engines {
namespace {

// Turns what the runner throws into the errors that a user sees.
template <class Work>
auto with_faults_explained(const OwnRuntime& own, Work work) {
  try {
    return work();
  } catch (const RunnerLost& lost) {
    throw EnvironmentError(
        fmt::format("ONNX Runtime {} {}; {}", own.version, lost.what(), lost.remedy));
  } catch (const Refusal& refusal) {
    if (is_fault_of_machine(refusal)) throw explain_fault_of_machine(refusal);
    throw RunError(graph::user_name(refusal.what()));
  }
}

class OwnRuntimeSession : public Session {
 public:
  OwnRuntimeSession(OwnRuntime own, graph::Model model, std::optional<PlacedModel> prediction,
                    SessionConfig config, Progress progress)
      : own_(std::move(own)),
        model_(std::move(model)),
        prediction_(std::move(prediction)),
        config_(std::move(config)),
        progress_(std::move(progress)),
        staged_(model_, own_.version, config_) {}

  Observation observe(const inputs::InputRequest& request, CheckOutputs check) override {
    inputs::InputRequest sized = request;
    sized.gpu_bytes = own_.machine.total_bytes;
    return try_default_sizes(model_, sized, progress_, [&](const inputs::Inputs& made) {
      return with_faults_explained(own_, [&] { return observe_feeds(made.feeds, check); });
    });
  }

  void start(const std::vector<inputs::Feed>& feeds) override {
    process_ = with_faults_explained(own_, [&] { return plan_for(feeds).start(); });
  }

  std::optional<std::vector<Tensor>> outputs() override {
    if (!wants_check(CheckOutputs::OnGpu, own_.machine.gpu)) return std::nullopt;
    return with_faults_explained(own_, [&] { return process_->outputs(); });
  }

  std::optional<double> run() override {
    return with_faults_explained(own_, [&] { return process_->run(1).latencies.front(); });
  }

 private:
  SessionPlan plan_for(const std::vector<inputs::Feed>& feeds) const {
    const runner::ProviderOptions& options = config_.runtime.provider_options;
    const bool binds_on_device = config_.io == runtime::Io::Device || uses_cuda_graph(options);
    return {own_, model_, staged_.request(), options, feeds, binds_on_device};
  }

  Observation observe_feeds(const std::vector<inputs::Feed>& feeds, CheckOutputs check) {
    process_.reset();
    const SessionPlan plan = plan_for(feeds);
    const runner::ProviderOptions& options = plan.options;
    const ProfiledRuns profiled = make_profiled_runs(plan, config_.schedule, progress_);

    progress_("opening an unprofiled session");
    process_ = plan.start();
    const double first_run = process_->run(1).latencies.front();
    const runner::Runs timed = time_runs();
    const runner::Machine machine = process_->read_machine();
    observation::Timing timing{
        .source = {"onnxruntime-cupti", timeline::TimeBasis::Gpu,
                   fmt::format("with ONNX Runtime {}", own_.version)},
        .gpu = machine.gpu,
        .libraries = machine.libraries,
        .io_on_host = !plan.binds_on_device,
        .latency = observation::summarize_latency(timed.latencies, first_run),
        .cut_short = std::ssize(timed.latencies) < config_.schedule.runs,
        .provider_options = options,
        .uses_cuda_graph = uses_cuda_graph(options)};

    ProfiledModel placed = place(profiled);
    const auto prediction = predict(placed.placed, feeds);
    Observation seen =
        interpret_runs(profiled, std::move(placed), std::move(timing), prediction, card());
    seen.busy_cores = timed.busy_cores;
    seen.memory = {machine.session_bytes, machine.total_bytes};
    if (uses_cuda_graph(options)) {
      seen.notes.emplace_back(
          "The latency is that of the CUDA graph's replay, with inputs and outputs bound on the "
          "GPU. A replay shows no nodes, so their times come from runs without the graph.");
    }
    if (wants_check(check, machine.gpu)) {
      progress_("checking the outputs on the CPU (--no-check skips this)");
      check_outputs(process_->outputs(), plan, seen);
    }
    return seen;
  }

  runner::Runs time_runs() const {
    const Schedule& schedule = config_.schedule;
    progress_("warming up");
    if (schedule.warmup > 0) process_->run(schedule.warmup, 0.2 * schedule.budget_seconds);
    progress_("timing");
    return process_->run(schedule.runs, 0.5 * schedule.budget_seconds);
  }

  ProfiledModel place(const ProfiledRuns& profiled) const {
    const PlacedModel* prediction = prediction_ ? &*prediction_ : nullptr;
    std::optional<ProfiledModel> as_run;
    if (profiled.saved)
      as_run = place_as_run(profiled.profile, *profiled.saved, model_, prediction);
    ProfiledModel result =
        as_run ? std::move(*as_run) : place_as_profiled(profiled.profile, prediction);
    PlacedModel& placed = result.placed;
    placed.original = model_;
    placed.placement.release = &placement::Release::nearest(own_.version);
    placed.ort_release = own_.version.substr(0, own_.version.rfind('.'));
    placed.ort_library = own_.version;
    placed.level = level_name(config_.level);
    // The prediction is only a source of reasons here, so its doubts and misses do not matter.
    placed.differences.reset();
    placed.notes = notes_on_gpu(own_.machine.gpu);
    return result;
  }

  timeline::Gpu card() const {
    return timeline::gpu_named(own_.machine.gpu)
        .value_or(timeline::find_gpu(config_.estimated_gpu));
  }

  OwnRuntime own_;
  graph::Model model_;
  std::optional<PlacedModel> prediction_;
  SessionConfig config_;
  Progress progress_;
  StagedModel staged_;
  std::unique_ptr<RunnerProcess> process_;
};

class OwnRuntimeEngine : public Engine {
 public:
  explicit OwnRuntimeEngine(OwnRuntime own) : own_(std::move(own)) {}

  std::unique_ptr<Session> open(const graph::Model& model, const SessionConfig& config,
                                const Progress& progress) override {
    SessionConfig as_installed = config;
    as_installed.release = own_.version;
    const auto predict = [&] {
      return place_model(model, as_installed, runtime::Purpose::Read, progress);
    };
    if (const auto why_not = why_too_large(model, config.schedule))
      return estimate_instead(predict(), *why_not, as_installed, progress);

    std::optional<PlacedModel> prediction;
    try {
      prediction = predict();
    } catch (const InputError&) {
      // The user's release may load a model that ortdiag's does not. If not, it says why itself.
      prediction.reset();
    }
    const auto why_not = prediction ? why_not_loadable(prediction->placement) : std::nullopt;
    if (prediction && why_not && !loads(model, config))
      return estimate_instead(std::move(*prediction), *why_not, as_installed, progress);
    return std::make_unique<OwnRuntimeSession>(own_, model, std::move(prediction), config,
                                               progress);
  }

 private:
  // An operator that ortdiag's release does not know may be one of a later release's own.
  bool loads(const graph::Model& model, const SessionConfig& config) const {
    const StagedModel staged(model, own_.version, config);
    try {
      with_faults_explained(own_, [&] { own_.start({}, staged.request(), {}, false); });
      return true;
    } catch (const InputError&) {
      return false;
    }
  }

  OwnRuntime own_;
};

}  // namespace

std::unique_ptr<Engine> onnxruntime_engine(const RuntimeChoice& choice) {
  return std::make_unique<OwnRuntimeEngine>(try_own_runtime(choice));
}

}  // namespace ortdiag::engines
