#include <fmt/format.h>

#include <algorithm>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/findings/snippets.hpp"

namespace ortdiag::findings {
namespace {

using timeline::CopyKind;

std::string amount_in_words(double bytes, bool is_whole) {
  if (is_whole) return format_bytes(bytes);
  return bytes == 0 ? "an unknown amount" : "at least " + format_bytes(bytes);
}

// A profile without kernel events has no copies of inputs, only the gap in which they are made.
void check_time_before_nodes(const Evidence& evidence, Findings& findings) {
  const auto& timing = evidence.seen.timing;
  if (!timing || !timing->outside_nodes) return;
  const auto [before, after] = *timing->outside_nodes;
  constexpr double kLongestSetup = 200;
  if (before < kLongestSetup || before < 0.05 * users_time(evidence)) return;
  add(findings, kIoCopies, severity_by_cost(evidence, before), {},
      fmt::format("Every run spends {} before its first node, which is where ONNX Runtime copies "
                  "the inputs to the GPU. The {} after its last "
                  "node hold the outputs' copies, and the wait for the GPU.",
                  cost_in_words(evidence, before), format_time(after)),
      "Keep the data on the GPU with IOBinding, or feed smaller inputs, such as uint8 images.\n" +
          binding_code(evidence),
      before, "input copies");
}

void check_io_copies(const Evidence& evidence, Findings& findings) {
  if (evidence.seen.basis() == timeline::TimeBasis::LaunchOnly)
    return check_time_before_nodes(evidence, findings);
  double uploaded = 0;
  double downloaded = 0;
  double cost = 0;
  bool inputs_sized = true;
  bool outputs_sized = true;
  for (size_t i = 0; i < evidence.sized_run.copies.size(); ++i) {
    const timeline::Copy& copy = evidence.sized_run.copies[i];
    if (copy.kind != CopyKind::Input && copy.kind != CopyKind::Output) continue;
    double& bytes = copy.to_device ? uploaded : downloaded;
    bytes += static_cast<double>(copy.total_bytes);
    cost += evidence.time.by_copy[i];
    bool& is_sized = copy.to_device ? inputs_sized : outputs_sized;
    is_sized &= copy.bytes.has_value();
  }
  // Binding is not worth its code for less.
  constexpr double kNotableBytes = 1e6;
  const bool is_shown = uploaded + downloaded > 0 || (evidence.is_measured && cost > 0);
  if (!is_shown || (uploaded + downloaded < kNotableBytes &&
                    (cost < 0.05 * users_time(evidence) || is_incomplete(evidence))))
    return;

  constexpr double kTrivialBytes = 1e4;
  const bool is_trivial = uploaded + downloaded < kTrivialBytes && inputs_sized && outputs_sized;
  const auto is_text = [&](const std::string& name) {
    return evidence.shapes.of(name).dtype == DType::String;
  };
  const bool has_strings = std::ranges::any_of(evidence.graph().inputs, is_text) ||
                           std::ranges::any_of(evidence.graph().outputs, is_text);
  const std::string remedy =
      has_strings
          ? "IOBinding would keep the data on the GPU, but takes no strings. Handle those outside "
            "the model first."
          : (is_trivial
                 ? "At this size that is only the latency of each copy. IOBinding saves it, if the "
                   "data can stay on the GPU.\n"
                 : "Keep the data on the GPU with IOBinding. That saves the copies of whatever is "
                   "made, reused or consumed there; `--io device` shows the time without them.\n") +
                binding_code(evidence);
  add(findings, kIoCopies, severity_by_cost(evidence, cost), {},
      fmt::format("Every run copies {} of input to the GPU and {} of output back, which takes {}. "
                  "A PyTorch timing with its tensors already on the GPU leaves this out.",
                  amount_in_words(uploaded, inputs_sized),
                  amount_in_words(downloaded, outputs_sized),
                  cost_in_words(evidence, cost, inputs_sized && outputs_sized)),
      remedy, cost, "input and output copies");
}

}  // namespace

const Rule kIoCopies{
    .about =
        {.code = "io-copies",
         .title = "Inputs and outputs cross the bus on every run",
         .finds =
             "Input and output copies of 1 MB or 5% of the run. No Memcpy node or warning of ONNX "
             "Runtime's shows them.",
         .matters = "`session.run` takes and returns host arrays. A timing of PyTorch with its "
                    "tensors on the GPU leaves those copies out, which explains many reports that "
                    "ONNX Runtime is slower.",
         .remedy =
             "Bind whatever is made, reused or consumed on the GPU with IOBinding; the finding "
             "has the code for your model. Otherwise move less: feed uint8 images, and reduce "
             "large outputs inside the model."},
    .needs = Needs::Copies,
    .check = check_io_copies};

}  // namespace ortdiag::findings
