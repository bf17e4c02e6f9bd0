#include "self_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ortdiag/graph/traits.hpp"
#include "ortdiag/runtime/cpu_session.hpp"

namespace ortdiag::engines {

observation::SelfCheck check_against_cpu(runtime::Executor& executor, const graph::Model& model,
                                         const graph::Graph& placed,
                                         std::span<const inputs::Feed> feeds) {
  using Status = observation::SelfCheck::Status;
  const std::optional<std::vector<Tensor>> expected = runtime::reference_outputs(model, feeds);
  const std::optional<Agreement> timed =
      expected ? std::optional(agreement_of(executor.outputs(), *expected)) : std::nullopt;
  if (timed && timed->is_within_rounding) return {Status::Match, timed->error};

  // A model with a CUDA-only operator has no reference as a whole, and is checked node by node too.
  if (const std::optional<runtime::Divergence> divergence = executor.find_divergence())
    return {Status::Mismatch, divergence->error,
            graph::user_name(placed.node(divergence->node).name)};
  if (!timed) return {};
  // That run waited after each node. If this is all it takes to be right, the fault is in the order
  // of the work.
  const bool is_racing = agreement_of(executor.outputs(), *expected).is_within_rounding &&
                         std::ranges::none_of(placed.nodes(), [](const graph::Node& node) {
                           return node.op.is(Trait::Random);
                         });
  return {is_racing ? Status::Mismatch : Status::Amplified, timed->error};
}

Note note_on_check(const observation::SelfCheck& check) {
  using Status = observation::SelfCheck::Status;
  if (!check.error) return {"Each node's result matches ONNX Runtime's on the CPU."};
  const std::string error = fmt::format("relative error {:.1e}", *check.error);
  if (check.status == Status::Match)
    return fmt::format("The outputs match ONNX Runtime's on the CPU ({}).", error);
  if (check.status == Status::Amplified) {
    return fmt::format(
        "The outputs differ from the CPU's ({}), though each node agrees with it on the same "
        "inputs: the model amplifies rounding, draws random numbers, or leaves an order open.",
        error);
  }
  if (!check.node) {
    return Note::warning(fmt::format(
        "WRONG RESULT: the outputs differ from the CPU's ({}) unless ortdiag waits after each "
        "node. ortdiag is at fault; do not trust the times.",
        error));
  }
  return Note::warning(fmt::format(
      "WRONG RESULT: node '{}' is the first to differ from the CPU ({}). Unless the model "
      "overflows there, ortdiag's kernel is at fault; do not trust the times after it.",
      *check.node, error));
}

}  // namespace ortdiag::engines
