#include "ortdiag/placement/predict.hpp"

#include <algorithm>
#include <set>

#include "plan.hpp"

namespace ortdiag::placement {

Prediction predict(const graph::Graph& graph, const graph::Shapes& shapes, const Release& release) {
  const Plan plan(graph, shapes, release);
  Prediction prediction{.on_cpu = std::vector<bool>(graph.nodes().size())};
  for (const Step& step : plan.steps()) {
    if (step.owner == Owner::Cuda || step.owner == Owner::Removed) continue;
    prediction.cpu_nodes.push_back({step.origin, step.op->type, step.fallback()});
    prediction.on_cpu[step.origin] = true;
  }
  std::ranges::stable_sort(prediction.cpu_nodes, {}, &PredictedCpuNode::origin);
  for (const Copy& copy : plan.find_copies()) {
    std::set<graph::NodeId> readers;
    for (const Step* reader : copy.readers) readers.insert(reader->origin);
    prediction.copies.push_back(
        {std::string(copy.edge->name), copy.to_device, {readers.begin(), readers.end()}});
  }
  return prediction;
}

std::optional<Fallback> find_obstacle(const TypedOperation& operation, const Release& release) {
  const Candidate node{&operation, graph::standard_revision(operation).value_or(1),
                       arguments_of(operation.inputs), arguments_of(operation.outputs)};
  return decide_alone(node, release).fallback;
}

const Release* first_release_to_take(const TypedOperation& operation, const Release& release) {
  const std::vector<std::string> names = Release::names();
  for (auto name = std::ranges::find(names, release.name()) + 1; name < names.end(); ++name) {
    const Release& newer = Release::nearest(*name);
    const bool loads = !operation.domain.empty() || operation.opset <= newer.newest_opset();
    if (loads && !find_obstacle(operation, newer)) return &newer;
  }
  return nullptr;
}

}  // namespace ortdiag::placement
