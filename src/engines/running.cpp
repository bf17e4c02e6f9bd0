#include "running.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ortdiag/core/difference.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::engines {
namespace {

bool is_mock(const std::string& gpu) { return gpu.starts_with("Mock "); }

}  // namespace

std::optional<std::string> why_too_large(const graph::Model& model, const Schedule& schedule) {
  // ONNX Runtime's planning is quadratic. docs/profile.md states these.
  constexpr size_t kMostNodes = 50'000;
  constexpr double kPatientBudget = 3600;
  const size_t nodes = model.with_functions_inlined().graph().nodes().size();
  if (nodes <= kMostNodes || schedule.budget_seconds >= kPatientBudget) return std::nullopt;
  return fmt::format(
      "ONNX Runtime takes ten minutes or more to open a graph of over {} nodes; --budget {} waits "
      "for it",
      kMostNodes, kPatientBudget);
}

std::optional<std::string> why_too_new(const graph::Model& model) {
  const placement::Release& bundled = placement::Release::nearest();
  const auto standard = model.graph().opsets.find("");
  if (standard == model.graph().opsets.end()) return std::nullopt;
  if (standard->second <= bundled.newest_opset()) return std::nullopt;
  return fmt::format("it has opset {}, and the bundled ONNX Runtime runs those up to {}",
                     standard->second, bundled.newest_opset());
}

std::optional<std::string> why_not_loadable(const placement::Placement& placement) {
  const std::vector<std::string> types = placement.unknown_operators();
  if (types.empty()) return std::nullopt;
  if (placement.is_optimized_for_cpu()) return "it is optimized for the CPU";
  return fmt::format("ortdiag does not load custom operators ({})", listed(types));
}

std::unique_ptr<Session> estimate_instead(PlacedModel model, const std::string& why,
                                          const SessionConfig& config, const Progress& progress) {
  const std::string text = fmt::format(
      "the model was not run, since {}. This is the report of `ortdiag diagnose`.", why);
  model.notes.insert(model.notes.begin(), Note::warning(text));
  return open_estimate(std::make_shared<PlacedModel>(std::move(model)), config, progress);
}

Observation try_default_sizes(const graph::Model& model, const inputs::InputRequest& request,
                              const Progress& progress,
                              const std::function<Observation(inputs::Inputs)>& observe) {
  std::string first_failure;
  std::map<std::string, int64_t> tried;
  for (int size = 0; size < inputs::kDefaultSizeCount; ++size) {
    progress("making the inputs");
    inputs::Inputs made = inputs::make_inputs(model.graph(), request, size);
    if (size > 0 && made.defaulted_dims == tried) break;
    tried = made.defaulted_dims;
    std::vector<observation::Input> described;
    for (const inputs::Feed& feed : made.feeds)
      described.push_back(
          {feed.name, std::string(name(feed.tensor.dtype)), feed.tensor.shape, feed.source});
    try {
      Observation seen = observe(std::move(made));
      seen.inputs = std::move(described);
      seen.defaulted_dims = tried;
      return seen;
    } catch (const RunError& error) {
      if (size > 0) continue;
      first_failure = fmt::format(
          "the model rejects its inputs{}: {}; give it ones that fit with --shape, --dim or "
          "--input",
          tried.empty() ? "" : fmt::format(" (by default {})", inputs::format_dims(tried)),
          error.what());
    }
  }
  throw InputError(first_failure);
}

std::vector<timeline::Run> middle_half(std::vector<timeline::Run> runs) {
  std::ranges::sort(runs, {}, [](const timeline::Run& run) { return run.end - run.begin; });
  const auto quarter = std::ssize(runs) / 4;
  return {std::move_iterator(runs.begin() + quarter), std::move_iterator(runs.end() - quarter)};
}

Notes notes_on_gpu(const std::string& gpu) {
  if (!is_mock(gpu)) return {};
  return {Note::warning("this ran on a mock GPU, which computes nothing. Its times mean nothing.")};
}

bool wants_check(CheckOutputs check, const std::optional<std::string>& gpu) {
  return check == CheckOutputs::Always || (check == CheckOutputs::OnGpu && gpu && !is_mock(*gpu));
}

Notes notes_on_timing(const observation::Timing& timing, const std::string& remedy) {
  constexpr int kEnoughRuns = 10;
  const observation::Latency& latency = timing.latency;
  Notes notes;
  if (timing.cut_short && latency.runs < kEnoughRuns) {
    notes.emplace_back(
        fmt::format("The time budget allowed {}; raise --budget for more.",
                    latency.runs == 0 ? "only the first run" : counted(latency.runs, "timed run")));
  }
  const double slowdown = timing.split.total - latency.median;
  if (timing.untrusted_trace) {
    notes.push_back(Note::warning(fmt::format(
        "the GPU's trace cannot be trusted, since {}. No finding draws on it: the latency is "
        "measured, and all other times are estimates. {}",
        *timing.untrusted_trace, remedy)));
  } else if (timing.tracer != backend::TraceSource::None && slowdown > 0.1 * latency.median) {
    notes.emplace_back(
        fmt::format("Tracing slows launches and made the run {} longer, so idle time and small "
                    "copies look larger than they are.",
                    format_share(slowdown, latency.median)));
  }
  return notes;
}

Agreement agreement_of(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) {
  // Over a whole model, rounding adds up.
  constexpr double kWholeModel = 3;
  if (actual.size() != expected.size()) return {INFINITY, false};
  Agreement result;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double error = relative_error(actual[i].view(), expected[i].view());
    result.error = std::max(result.error, error);
    result.is_within_rounding &= error <= kWholeModel * rounding_tolerance(actual[i].dtype);
  }
  return result;
}

}  // namespace ortdiag::engines
