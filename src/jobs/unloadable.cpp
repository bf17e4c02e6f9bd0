#include "unloadable.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ortdiag/changes/instructions.hpp"
#include "ortdiag/placement/predict.hpp"

namespace ortdiag::jobs {
namespace {

const placement::Release* first_release_to_run(const graph::Graph& graph, const std::string& name,
                                               const placement::Release& release) {
  const auto node = std::ranges::find(graph.nodes(), name, &graph::Node::name);
  if (node == graph.nodes().end()) return nullptr;
  return placement::first_release_to_take(graph::infer_shapes(graph).typed(*node), release);
}

bool would_rewrite(const graph::Graph& graph, const std::string& name,
                   const placement::Release& release) {
  const Workload workload = make_workload(release, timeline::find_gpu(timeline::kDefaultGpu),
                                          inputs::size_inputs(graph, {}));
  const passes::Result result = passes::rewrite(graph, {.release = &release,
                                                        .passes = passes::default_passes(),
                                                        .services = make_services(workload),
                                                        .is_trial = true});
  return std::ranges::any_of(result.applied, [&](const passes::Applied& applied) {
    return std::ranges::count(applied.nodes, name) > 0;
  });
}

}  // namespace

InputError with_remedy(const placement::NoProviderError& error, const graph::Model& model,
                       const ProfileOptions& options) {
  const placement::Release& used = placement::Release::nearest(options.release);
  const graph::Model inlined = model.with_functions_inlined();
  std::string remedy = "Export it with another type or opset";
  if (would_rewrite(inlined.graph(), error.node, used))
    remedy =
        fmt::format("`ortdiag rewrite {} --no-verify --ort {}` replaces it with nodes that run",
                    changes::model_word(options.model_path), used.name());
  if (const placement::Release* later = first_release_to_run(inlined.graph(), error.node, used))
    remedy =
        fmt::format("Upgrade to release {}, which runs it as it is. Or: {}", later->name(), remedy);
  return InputError{fmt::format("{}. {}", error.what(), remedy)};
}

}  // namespace ortdiag::jobs
