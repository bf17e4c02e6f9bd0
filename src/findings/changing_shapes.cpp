#include <fmt/format.h>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

using observation::RunGroup;

constexpr int64_t kFewestToCompare = 3;

std::optional<double> cost_of_one_change(const observation::SessionSetup& setup,
                                         const ModelFacts& facts) {
  const std::optional<double> observed = observed_shape_change(setup);
  return observed ? observed : facts.replayed_shape_change;
}

double cost_of_all_changes(const observation::SessionSetup& setup, const ModelFacts& facts) {
  // A replay may be slower than the program was, and the runs themselves must take some time.
  constexpr double kLargestShare = 0.95;
  const observation::Durations changed = setup.sum(&RunGroup::changed);
  const double cost =
      static_cast<double>(changed.count) * cost_of_one_change(setup, facts).value_or(0);
  return std::min(cost, kLargestShare * changed.total);
}

// ", as 'x' from 1x3x32x32 to 1x3x48x32"
std::string example_of_change(const observation::SessionSetup& setup) {
  std::map<std::string, Shape> first_shapes;
  for (const RunGroup& group : setup.groups) {
    if (!group.inputs) continue;
    for (const observation::RecordedInput& input : *group.inputs) {
      if (!input.shape) continue;
      first_shapes.emplace(input.name, *input.shape);
      const Shape& first = first_shapes.at(input.name);
      if (first != *input.shape)
        return fmt::format(", as {} from {} to {}", quoted(input.name), format_shape(first),
                           format_shape(*input.shape));
    }
  }
  return "";
}

std::string shape_cost_in_words(const observation::SessionSetup& setup, const ModelFacts& facts) {
  const std::optional<double> cost = cost_of_one_change(setup, facts);
  if (!cost) return "The cost could not be measured.";
  return fmt::format(
      "Such a run takes {} longer than one whose shapes repeat (measured{} {}).",
      format_time(*cost), setup.is_on_cuda() ? "" : " on the CPU,",
      observed_shape_change(setup) ? "in the program" : "afterwards on generated inputs");
}

void check_changing_shapes(const ProgramEvidence& evidence, ProgramFindings& findings) {
  for (size_t index = 0; index < evidence.models.size(); ++index) {
    const observation::SessionSetup& setup = evidence.recording.setups[index];
    const ModelFacts& facts = evidence.models[index];
    // A decoder's cache grows by design.
    if (!setup.model || !has_changing_shapes(setup) || facts.has_cache) continue;

    constexpr double kLeastShare = 0.1;
    const double cost = cost_of_all_changes(setup, facts);
    const bool is_costly_now = cost >= kLeastShare * setup.steady().total;
    const bool would_be_costly = facts.has_convolutions && setup.is_on_cpu();
    std::string message =
        fmt::format("The shapes of {} changed in {} of {}{}. {}", setup.name,
                    setup.sum(&RunGroup::changed).count, counted(setup.steady().count, "run"),
                    example_of_change(setup), shape_cost_in_words(setup, facts));
    if (would_be_costly) message += " On CUDA, cuDNN would plan its convolutions again each time.";

    ProgramFinding& finding =
        add(findings, kChangingShapes, is_costly_now ? Severity::Warning : Severity::Info, index,
            message, std::string(kChangingShapes.about.remedy));
    if (cost_of_one_change(setup, facts)) finding.cost_us = cost;
    if (!is_costly_now && !would_be_costly) continue;
    finding.change = fmt::format(
        "pad the inputs of {} to one fixed size, or to a few with a session for each", setup.name);
    finding.conditions = {is_costly_now ? "The padding adds work of its own."
                                        : "It gains on CUDA."};
  }
}

}  // namespace

bool has_changing_shapes(const observation::SessionSetup& setup) {
  return setup.sum(&RunGroup::changed).count >= kFewestToCompare;
}

std::optional<double> observed_shape_change(const observation::SessionSetup& setup) {
  std::vector<double> extra_times;
  for (const RunGroup& group : setup.groups) {
    if (!group.inputs || group.repeated.count == 0) continue;
    const double usual = group.repeated.median();
    for (const auto& sample : group.changed.samples) extra_times.push_back(sample.value - usual);
  }
  if (std::ssize(extra_times) < kFewestToCompare) return std::nullopt;
  return std::max(0.0, observation::summarize_latency(extra_times, 0).median);
}

double time_at_fixed_shapes(const observation::SessionSetup& setup, const ModelFacts& facts) {
  return setup.steady().total - cost_of_all_changes(setup, facts);
}

const Rule kChangingShapes{
    .about = {.code = "changing-shapes",
              .title = "Shapes that change from run to run",
              .finds =
                  "In a recording, three or more runs whose inputs' shapes differ from the run "
                  "before. A warning if that costs a tenth of the runs' time. If the program "
                  "never repeats a shape, the cost is measured afterwards, on generated inputs.",
              .matters =
                  "At each change cuDNN plans the convolutions again, as `cudnn-replanning` "
                  "explains, and ONNX Runtime lays out its memory anew. Planning can take far "
                  "longer than the run.",
              .remedy = "Pad or resize the inputs to one size. For a wide range, round up to a few "
                        "sizes, and keep a session for each or group the requests by size."},
    .check_program = check_changing_shapes};

}  // namespace ortdiag::findings
