#include "ortdiag/analysis/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "describe.hpp"
#include "notes.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/placement/kernel_table.hpp"
#include "ortdiag/runtime/libraries.hpp"
#include "ortdiag/runtime/place.hpp"
#include "ortdiag/timeline/estimate.hpp"
#include "self_check.hpp"

namespace ortdiag::analysis {
namespace {

using placement::Placement;

// Users who read "Force fallback to CPU" in an old log, or with the optimizers off, ask about nodes that are gone by
// default. That needs saying only if no shape arithmetic is left to explain.
std::vector<graph::Node> find_optimized_away(const graph::Model& model, const Placement& placed,
                                             placement::Level level) {
  constexpr size_t kMostNodesToPlaceTwice = 3000;
  const std::vector<graph::Node>& nodes = model.graph().nodes();
  if (level == placement::Level::None || nodes.size() > kMostNodesToPlaceTwice ||
      std::ranges::any_of(placed.nodes, &placement::PlacedNode::is_shape_arithmetic) ||
      std::ranges::none_of(nodes, [](const graph::Node& node) { return node.op.is("Shape") || node.op.is("Size"); })) {
    return {};
  }
  std::vector<graph::Node> removed;
  try {
    const Placement unoptimized = runtime::place(model, placement::Level::None, *placed.release);
    for (graph::NodeId id = 0; id < unoptimized.nodes.size(); ++id) {
      if (unoptimized.nodes[id].is_shape_arithmetic()) removed.push_back(unoptimized.graph().node(id));
    }
  } catch (const InputError&) {
    return {};  // Some models load only once constant folding has removed a node that has no kernel.
  }
  return removed;
}

// ONNX Runtime keeps a node on the CPU if it reads only shapes and the model's inputs, however large those are.
Placement with_data_on_cpu_marked(Placement placed, const std::vector<timeline::NodeTotals>& totals) {
  constexpr double kLargestShapeWork = 64e3;
  for (graph::NodeId id = 0; id < placed.nodes.size(); ++id) {
    if (placed.nodes[id].is_shape_arithmetic() &&
        totals[id].work.bytes > kLargestShapeWork * static_cast<double>(totals[id].calls)) {
      placed.nodes[id].fallback = {
          placement::Reason::TakenForShapeArithmetic,
          "real work that ONNX Runtime takes for shape arithmetic, since it reads only shapes and inputs"};
    }
  }
  return placed;
}

class Profiler {
 public:
  Profiler(backend::CudaBackend* gpu, const graph::Model& model, const ProfileOptions& options,
           const Progress& progress)
      : gpu_(gpu),
        model_(model),
        options_(options),
        progress_(progress),
        placed_(runtime::place(model, options.level, placement::Release::nearest(options.release))),
        optimized_away_(find_optimized_away(model, placed_, options.level)) {}

  report::Report profile_sweep() const {
    runtime::InputRequest request = options_.inputs;
    if (options_.swept_lengths.empty()) return profile_with_defaults(request, options_.self_check);
    report::Report report;
    report::Sweep sweep{options_.swept_dim, {}};
    for (const int64_t& length : options_.swept_lengths) {
      request.dims[options_.swept_dim] = length;
      report = profile_with_defaults(request, options_.self_check && &length == &options_.swept_lengths.back());
      sweep.points.push_back({length,
                              {report.timing->latency.median,
                               report.estimate ? std::optional(report.estimate->split.total) : std::nullopt}});
    }
    report.sweep = std::move(sweep);
    return report;
  }

 private:
  // A default may not suit the model, as with a sequence longer than its position table, so others are tried.
  report::Report profile_with_defaults(const runtime::InputRequest& request, bool self_check) const {
    std::string first_failure;
    std::map<std::string, int64_t> tried;
    for (int size = 0; size < runtime::kDefaultSizeCount; ++size) {
      progress_("making the inputs");
      const runtime::Inputs inputs = runtime::make_inputs(model_.graph(), request, size);
      if (size > 0 && inputs.defaulted_dims == tried) break;
      tried = inputs.defaulted_dims;
      try {
        return profile_inputs(inputs, self_check);
      } catch (const RunError& error) {
        if (size > 0) continue;
        first_failure =
            fmt::format("the model rejects its inputs{}: {}; give it ones that fit with --shape, --dim or --input",
                        tried.empty() ? "" : fmt::format(" (by default {})", describe_dims(tried)), error.what());
      }
    }
    throw InputError(first_failure);
  }

  report::Report profile_inputs(const runtime::Inputs& inputs, bool self_check) const {
    const std::unique_ptr<backend::Backend> host = gpu_ ? nullptr : runtime::make_host_backend();
    backend::Backend& backend = gpu_ ? *gpu_ : *host;
    progress_("loading the weights");
    runtime::Executor executor(placed_, backend, inputs.feeds, options_.io);
    const Measurement measurement = measure(executor, backend, cuda_node_time(), options_.schedule, progress_);

    report::Report report = interpret(inputs, measurement);
    if (gpu_ && self_check) {
      progress_("checking the outputs on the CPU (--no-check skips this)");
      report.self_check = check_against_cpu(executor, model_, placed_.graph(), inputs.feeds);
    }
    report.notes = write_notes(report, measurement.trace.why_not_cupti);
    return report;
  }

  timeline::CudaNodeTime cuda_node_time() const {
    return gpu_ ? timeline::CudaNodeTime::OnGpu : timeline::CudaNodeTime::OnHost;
  }

  Breakdowns break_down(const Measurement& measurement) const {
    const size_t copies = measurement.survey.copies.size();
    Breakdowns times{timeline::break_down(measurement.typical_runs, placed_.nodes.size(), copies, cuda_node_time())};
    if (gpu_) return times;
    const std::array estimated{timeline::estimate(placed_.graph(), measurement.survey, times.measured.by_node,
                                                  timeline::find_gpu(options_.estimated_gpu))};
    times.estimated = timeline::break_down(estimated, placed_.nodes.size(), copies, timeline::CudaNodeTime::OnGpu);
    return times;
  }

  report::Timing describe_timing(const Measurement& measurement, const timeline::Breakdown& time) const {
    return {.gpu = gpu_ ? std::optional(gpu_->device_name()) : std::nullopt,
            .libraries = gpu_ ? gpu_->library_versions() : "",
            .io_on_host = options_.io == runtime::Io::Host,
            .latency = measurement.latency,
            .cut_short = measurement.cut_short,
            .split = describe_split(time),
            .traced_runs = static_cast<int>(measurement.typical_runs.size()),
            .tracer = measurement.trace.source,
            .dropped_records = measurement.trace.dropped_records,
            .allocations = measurement.allocations,
            .launches = time.launches};
  }

  report::Report interpret(const runtime::Inputs& inputs, const Measurement& measurement) const {
    constexpr std::array kLevels{"none", "basic", "all"};
    const timeline::Survey& survey = measurement.survey;
    const Breakdowns times = break_down(measurement);
    const std::vector<timeline::NodeTotals> totals = timeline::total_by_node(survey, placed_.graph());
    const timeline::Breakdown& gpu_time = times.estimated ? *times.estimated : times.measured;
    const Placement placed = with_data_on_cpu_marked(placed_, totals);
    findings::Evidence evidence{placed,   survey,          totals,
                                gpu_time, gpu_ != nullptr, gpu_ ? measurement.latency.median : gpu_time.total,
                                {},       optimized_away_, gpu_ ? std::optional(measurement.busy_cores) : std::nullopt};

    report::Report report{
        .tool_version = version(),
        .ort_release = placed_.release->name(),
        .ort_library = runtime::onnxruntime_version(),
        .level = kLevels.at(static_cast<size_t>(options_.level)),
        .defaulted_dims = inputs.defaulted_dims,
        .nodes = describe_nodes(placed, totals, times),
        .copies = describe_copies(placed_.graph(), survey, times),
        .timing = describe_timing(measurement, times.measured),
        .spans = describe_run(placed_.graph(), survey, measurement.typical_runs[measurement.typical_runs.size() / 2],
                              cuda_node_time())};
    for (const runtime::Feed& feed : inputs.feeds) {
      report.inputs.push_back({feed.name, std::string(name(feed.tensor.dtype)), feed.tensor.shape, feed.source});
      evidence.inputs.push_back({feed.name, {feed.tensor.dtype, feed.tensor.shape}});
    }
    if (!gpu_)
      report.estimate = {std::string(timeline::find_gpu(options_.estimated_gpu).name), describe_split(gpu_time)};
    report.findings = findings::find_all(evidence);
    report.verdict = findings::verdict(evidence, report.findings);
    return report;
  }

  backend::CudaBackend* gpu_;
  const graph::Model& model_;
  const ProfileOptions& options_;
  const Progress& progress_;
  Placement placed_;
  std::vector<graph::Node> optimized_away_;
};

// So that a mistake in the flags is reported before any long work.
void validate(const graph::Model& model, const ProfileOptions& options) {
  timeline::find_gpu(options.estimated_gpu);
  runtime::InputRequest request = options.inputs;
  if (!options.swept_lengths.empty()) request.dims[options.swept_dim] = std::ranges::max(options.swept_lengths);
  runtime::check_request(model.graph(), request);
}

}  // namespace

std::string version() { return ORTDIAG_VERSION; }

report::Report profile_on(backend::CudaBackend* gpu, const graph::Model& model, const ProfileOptions& options,
                          const Progress& progress) {
  progress("placing the nodes");
  return Profiler(gpu, model, options, progress).profile_sweep();
}

report::Report profile(const graph::Model& model, const ProfileOptions& options, const Progress& progress) {
  validate(model, options);
  runtime::load_onnxruntime(
      options.ort_library.empty() ? runtime::library_folder() / "libonnxruntime.so" : options.ort_library,
      options.threads);

  std::unique_ptr<backend::CudaBackend> gpu;
  std::string why_no_gpu = "--device cpu";
  try {
    progress("opening the GPU");
    if (options.device != DeviceChoice::Cpu) gpu = runtime::open_gpu(options.cuda);
  } catch (const EnvironmentError& missing) {
    why_no_gpu = missing.what();
    if (options.device == DeviceChoice::Cuda)
      throw EnvironmentError("no GPU can be used: " + why_no_gpu + "; --device cpu gives an estimate");
  }
  report::Report report = profile_on(gpu.get(), model, options, progress);
  if (!gpu)
    report.notes.insert(report.notes.begin(),
                        fmt::format("No GPU ({}): the model ran on the CPU, and GPU times are estimates.", why_no_gpu));
  return report;
}

}  // namespace ortdiag::analysis
