#include "ortdiag/placement/predict.hpp"

#include <algorithm>
#include <utility>

#include "plan.hpp"

namespace ortdiag::placement {
namespace {

// The nodes of one graph that read a tensor, by where they want it.
struct Demand {
  const Scope* scope;
  std::vector<graph::NodeId> on_host;
  std::vector<graph::NodeId> on_device;
};

bool is_on_cuda(const Step& step) { return step.owner == Owner::Cuda; }

std::vector<Demand> demands_on(const Wire& wire) {
  std::vector<Demand> demands;
  std::unordered_map<const Scope*, size_t> by_scope;
  const Step* previous = nullptr;
  for (const Step* reader : wire.readers) {
    if (reader->owner == Owner::Removed || std::exchange(previous, reader) == reader) continue;
    const auto [entry, is_new] = by_scope.try_emplace(reader->scope, demands.size());
    if (is_new) demands.push_back({reader->scope});
    Demand& demand = demands[entry->second];
    for (size_t i = 0; i < reader->inputs.size(); ++i) {
      if (reader->inputs[i] != &wire) continue;
      const bool on_device = is_on_cuda(*reader) && !reader->decision.kernel->reads_on_host(i);
      (on_device ? demand.on_device : demand.on_host).push_back(reader->origin);
    }
  }
  return demands;
}

// Most tensors touch neither a CPU node nor a host argument.
bool stays_on_device(const Wire& wire) {
  const auto is_plain = [](const Step* step) {
    return is_on_cuda(*step) && step->decision.kernel->host_inputs.empty();
  };
  return (!wire.producer || (is_on_cuda(*wire.producer) && wire.producer->decision.kernel->host_outputs.empty())) &&
         std::ranges::all_of(wire.readers, is_plain);
}

bool is_made_on_device(const Wire& wire) {
  const Step& producer = *wire.producer;
  return is_on_cuda(producer) && !producer.decision.kernel->writes_on_host(std::ranges::find(producer.outputs, &wire) -
                                                                           producer.outputs.begin());
}

void add_copies(const Wire& wire, std::vector<PredictedCopy>& copies) {
  // An initializer that both sides read is duplicated.
  if (wire.is_initializer || stays_on_device(wire)) return;
  for (Demand& demand : demands_on(wire)) {
    const bool is_made_here = wire.producer && demand.scope == wire.scope;
    // What comes from outside a graph is delivered to its readers, unless they disagree.
    if (!is_made_here && (demand.on_host.empty() || demand.on_device.empty())) continue;
    const bool to_device = !is_made_here || !is_made_on_device(wire);
    std::vector<graph::NodeId>& readers = to_device ? demand.on_device : demand.on_host;
    std::ranges::sort(readers);
    readers.erase(std::ranges::unique(readers).begin(), readers.end());
    if (!readers.empty()) copies.push_back({std::string(wire.name), to_device, std::move(readers)});
  }
}

}  // namespace

Prediction predict(const graph::Graph& graph, const graph::Shapes& shapes, const Release& release) {
  Plan plan(graph, shapes, release);
  plan.duplicate_dequantizers();
  plan.partition();
  plan.insert_casts();

  Prediction prediction{.on_cpu = std::vector<bool>(graph.nodes().size())};
  for (const Step& step : plan.steps()) {
    if (is_on_cuda(step) || step.owner == Owner::Removed) continue;
    const bool is_custom = step.owner == Owner::Unclaimed && !is_known_operator(*step.op);
    prediction.cpu_nodes.push_back(
        {step.origin, step.op->type, is_custom ? custom_op(*step.op) : *step.decision.fallback});
    prediction.on_cpu[step.origin] = true;
  }
  std::ranges::stable_sort(prediction.cpu_nodes, {}, &PredictedCpuNode::origin);
  for (const Wire& wire : plan.wires()) add_copies(wire, prediction.copies);
  return prediction;
}

std::optional<Fallback> find_obstacle(const TypedOperation& operation, const Release& release) {
  const Candidate node{&operation, graph::standard_revision(operation).value_or(1), arguments_of(operation.inputs),
                       arguments_of(operation.outputs)};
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
