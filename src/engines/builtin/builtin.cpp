#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "../prediction.hpp"
#include "measure.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/runtime/libraries.hpp"
#include "self_check.hpp"

namespace ortdiag::engines {
namespace {

using timeline::TimeBasis;

std::optional<Note> note_on_detours(const Observation& seen, const observation::Timing& timing) {
  const placement::Placement& placement = seen.model->placement;
  const auto totals = timeline::total_by_node(seen.sized_run, placement.graph());
  std::set<std::string> types;
  for (graph::NodeId id = 0; id < totals.size(); ++id) {
    const Operation& op = placement.graph().node(id).op;
    if (placement.nodes[id].is_detour() && totals[id].calls > 0 && !placement::is_memcpy(op))
      types.insert(op.type);
  }
  if (types.empty()) return std::nullopt;
  return fmt::format(
      "ortdiag has no GPU kernel for {}, which ONNX Runtime runs on CUDA. It took a detour to the "
      "CPU{}, which is in the latency but in no finding.",
      listed({types.begin(), types.end()}),
      timing.untrusted_trace ? "" : " of " + format_time(timing.split.detours));
}

class BuiltinSession : public Session {
 public:
  BuiltinSession(std::shared_ptr<backend::CudaBackend> gpu, PlacedModel model, SessionConfig config,
                 Progress progress)
      : gpu_(std::move(gpu)),
        model_(std::make_shared<PlacedModel>(std::move(model))),
        config_(std::move(config)),
        progress_(std::move(progress)) {}

  Observation observe(const inputs::InputRequest& request, CheckOutputs check) override {
    executor_.reset();
    inputs::InputRequest sized = request;
    if (gpu_) sized.gpu_bytes = gpu_->memory_bytes();
    return try_default_sizes(model_->original.value(), sized, progress_, [&](inputs::Inputs made) {
      return observe_inputs(std::move(made), check);
    });
  }

  void start(const std::vector<inputs::Feed>& feeds) override {
    executor_.reset();
    if (!gpu_) host_ = runtime::make_host_backend();
    progress_("loading the weights");
    executor_ =
        std::make_unique<runtime::Executor>(model_->placement, backend(), feeds, config_.io);
  }

  std::optional<double> run() override { return microseconds(executor_->run()); }

  std::optional<std::vector<Tensor>> outputs() override {
    if (gpu_ && !wants_check(CheckOutputs::OnGpu, gpu_->device_name())) return std::nullopt;
    return executor_->outputs();
  }

  bool takes_detours() const override {
    const placement::Placement& placement = model_->placement;
    for (graph::NodeId id = 0; id < placement.nodes.size(); ++id) {
      const bool is_copy = placement::is_memcpy(placement.graph().node(id).op);
      if (placement.nodes[id].is_detour() && !is_copy) return true;
    }
    return false;
  }

 private:
  backend::Backend& backend() const { return gpu_ ? *gpu_ : *host_; }
  TimeBasis basis() const { return gpu_ ? TimeBasis::Gpu : TimeBasis::Cpu; }

  Observation observe_inputs(inputs::Inputs made, CheckOutputs check) {
    executor_.reset();
    feeds_ = std::move(made.feeds);
    start(feeds_);
    Observation seen =
        interpret(measure(*executor_, backend(), basis(), config_.schedule, progress_));

    if (wants_check(check, seen.timing.value().gpu)) {
      progress_("checking the outputs on the CPU (--no-check skips this)");
      seen.self_check = check_against_cpu(*executor_, model_->original.value(),
                                          model_->placement.graph(), feeds_);
      seen.notes.push_back(note_on_check(*seen.self_check));
    }
    return seen;
  }

  Observation interpret(const Measurement& measurement) const {
    const graph::Graph& graph = model_->placement.graph();
    const std::vector<timeline::Run>& runs = measurement.typical_runs;
    Observation seen{
        .model = model_, .sized_run = measurement.sized_run, .typical_run = runs[runs.size() / 2]};
    seen.prediction = predict(*model_, feeds_);
    timeline::add_read_backs(seen.sized_run, graph, seen.prediction->kernels);
    const timeline::Breakdown measured =
        timeline::break_down(runs, graph.nodes().size(), seen.sized_run.copies.size(), basis());
    if (!measurement.trace_fault) seen.measured = measured;
    if (gpu_ && !measurement.trace_fault) {
      seen.busy_cores = measurement.busy_cores;
    } else {
      // A first run is slow for reasons that later ones do not have.
      const std::vector<double> cpu_times =
          measurement.latency.runs > 0 ? measured.by_node : std::vector<double>();
      seen.card = timeline::find_gpu(config_.estimated_gpu);
      add_estimate(seen, cpu_times);
    }

    const observation::Timing& timing = seen.timing.emplace(timing_from(measurement, measured));
    const bool used_events = timing.tracer == backend::TraceSource::CudaEvents;
    seen.notes =
        notes_on_timing(timing, used_events ? "Try again." : "Try fewer --runs, or --no-cupti.");
    if (used_events) {
      seen.notes.emplace_back(fmt::format(
          "CUPTI is unavailable ({}), so CUDA events timed the nodes; their times include launch "
          "gaps.",
          measurement.trace.why_not_cupti));
    }
    if (auto detours = note_on_detours(seen, timing); detours && gpu_)
      seen.notes.push_back(std::move(*detours));
    return seen;
  }

  observation::Timing timing_from(const Measurement& measurement,
                                  const timeline::Breakdown& time) const {
    observation::Timing timing{.source = {"host", basis(), "by ortdiag on the CPU, with no GPU"},
                               .io_on_host = config_.io == runtime::Io::Host,
                               .latency = measurement.latency,
                               .cut_short = measurement.cut_short,
                               .split = time,
                               .traced_runs = static_cast<int>(measurement.typical_runs.size()),
                               .tracer = measurement.trace.source,
                               .dropped_records = measurement.trace.dropped_records,
                               .launches = time.launches,
                               .untrusted_trace = measurement.trace_fault};
    if (measurement.trace_fault) timing.split = {.total = time.total, .unattributed = time.total};
    if (!gpu_) return timing;
    timing.source = {"cuda", basis(), "with ortdiag's kernels"};
    timing.gpu = gpu_->device_name();
    timing.libraries = gpu_->library_versions();
    timing.allocations = static_cast<int64_t>(measurement.allocations);
    return timing;
  }

  std::shared_ptr<backend::CudaBackend> gpu_;
  std::shared_ptr<const PlacedModel> model_;
  SessionConfig config_;
  Progress progress_;
  std::unique_ptr<backend::Backend> host_;
  std::vector<inputs::Feed> feeds_;
  std::unique_ptr<runtime::Executor> executor_;  // It refers to the members above.
};

class BuiltinEngine : public Engine {
 public:
  BuiltinEngine(std::shared_ptr<backend::CudaBackend> gpu, std::string why_no_gpu)
      : gpu_(std::move(gpu)), why_no_gpu_(std::move(why_no_gpu)) {}

  std::unique_ptr<Session> open(const graph::Model& model, const SessionConfig& config,
                                const Progress& progress) override {
    std::optional<std::string> why_not = why_too_large(model, config.schedule);
    if (!why_not) why_not = why_too_new(model);
    const auto purpose = why_not ? runtime::Purpose::Read : runtime::Purpose::Run;
    PlacedModel placed = place_model(model, config, purpose, progress);
    if (!why_not) why_not = why_not_loadable(placed.placement);
    if (why_not) return estimate_instead(std::move(placed), *why_not, config, progress);
    if (gpu_) {
      const Notes first = notes_on_gpu(gpu_->device_name());
      placed.notes.insert(placed.notes.begin(), first.begin(), first.end());
    } else {
      placed.notes.emplace(
          placed.notes.begin(),
          fmt::format("No GPU ({}): the model ran on the CPU, and GPU times are estimates.",
                      why_no_gpu_));
    }
    return std::make_unique<BuiltinSession>(gpu_, std::move(placed), config, progress);
  }

 private:
  std::shared_ptr<backend::CudaBackend> gpu_;
  std::string why_no_gpu_;
};

}  // namespace

std::unique_ptr<Engine> builtin_engine(std::shared_ptr<backend::CudaBackend> gpu) {
  return std::make_unique<BuiltinEngine>(std::move(gpu), "");
}

std::unique_ptr<Engine> host_engine(const std::string& why_no_gpu) {
  return std::make_unique<BuiltinEngine>(nullptr, why_no_gpu);
}

}  // namespace ortdiag::engines
