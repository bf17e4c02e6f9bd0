#include <algorithm>

#include "ortdiag/changes/change.hpp"
#include "ortdiag/findings/snippets.hpp"
#include "ortdiag/inputs/cache.hpp"

namespace ortdiag::changes {
namespace {

std::set<std::string> inputs_and_outputs(const graph::Graph& graph) {
  std::set<std::string> tensors(graph.inputs.begin(), graph.inputs.end());
  tensors.insert(graph.outputs.begin(), graph.outputs.end());
  return tensors;
}

// Empty if there is no cache.
std::set<std::string> cached_tensors(const graph::Graph& graph) {
  const std::vector<inputs::CacheTensor> cache = inputs::find_cache(graph);
  std::set<std::string> tensors;
  for (const auto& [input, output] : cache) tensors.insert({input, output});
  if (!cache.empty())
    std::ranges::copy(inputs::find_fixed_inputs(graph, cache),
                      std::inserter(tensors, tensors.end()));
  return tensors;
}

// IOBinding takes only what NumPy can hold as numbers.
bool can_bind(const findings::Evidence& evidence) {
  const auto is_array = [&](const std::string& tensor) {
    const graph::Inferred& value = evidence.shapes.of(tensor);
    const bool is_exotic =
        is_floating(value.dtype) && bits(value.dtype) < 32 && value.dtype != DType::Float16;
    return value.is_plain_tensor() && has_element_access(value.dtype) && !is_exotic;
  };
  return std::ranges::all_of(inputs_and_outputs(evidence.original), is_array) &&
         std::ranges::all_of(evidence.seen.inputs, &observation::Input::is_shape_known);
}

}  // namespace

Costs estimate_costs(const findings::Evidence& evidence) {
  const auto time_of = [&](const timeline::RunStyle& style) {
    return timeline::estimate_styled(evidence.graph(), evidence.sized_run, evidence.kernels,
                                     evidence.seen.card.value(), style);
  };
  Costs costs{
      .plain = evidence.time.total,
      .is_whole = std::ranges::all_of(evidence.sized_run.sizes, &timeline::StepSize::is_known)};
  if (!can_bind(evidence)) return costs;
  if (const std::set<std::string> cache = cached_tensors(evidence.original); !cache.empty()) {
    costs.bound = time_of({cache});
    costs.binding_code = findings::decoding_code(evidence.original);
    return costs;
  }
  const std::set<std::string> all = inputs_and_outputs(evidence.original);
  costs.bound = time_of({all});
  costs.binding_code = findings::binding_code(evidence);
  if (findings::can_replay(evidence)) {
    costs.replayed = time_of({.is_replayed = true});
    costs.bound_and_replayed = time_of({all, true});
  }
  return costs;
}

}  // namespace ortdiag::changes
