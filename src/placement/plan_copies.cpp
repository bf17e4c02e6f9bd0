// Where ONNX Runtime puts Memcpy nodes.
#include <algorithm>
#include <utility>

#include "plan.hpp"

namespace ortdiag::placement {
namespace {

// The nodes of one graph that read a tensor, by where they want it.
struct Demand {
  const Scope* scope;
  std::vector<const Step*> on_host;
  std::vector<const Step*> on_device;
};

std::vector<Demand> demands_on(const Edge& edge) {
  std::vector<Demand> demands;
  std::unordered_map<const Scope*, size_t> by_scope;
  const Step* previous = nullptr;
  for (const Step* reader : edge.readers) {
    if (reader->owner == Owner::Removed || std::exchange(previous, reader) == reader) continue;
    const auto [entry, is_new] = by_scope.try_emplace(reader->scope, demands.size());
    if (is_new) demands.push_back({reader->scope});
    Demand& demand = demands[entry->second];
    for (size_t i = 0; i < reader->inputs.size(); ++i) {
      if (reader->inputs[i] != &edge) continue;
      auto& readers = reader->reads_on_device(i) ? demand.on_device : demand.on_host;
      readers.push_back(reader);
    }
  }
  return demands;
}

bool is_made_on_device(const Edge& edge) {
  const std::vector<Edge*>& outputs = edge.producer->outputs;
  return edge.producer->writes_on_device(std::ranges::find(outputs, &edge) - outputs.begin());
}

// Most tensors touch neither a CPU node nor a kernel that has a host argument.
bool plainly_stays_on_device(const Edge& edge) {
  return (!edge.producer || is_made_on_device(edge)) &&
         std::ranges::all_of(edge.readers, [](const Step* reader) {
           return reader->owner == Owner::Cuda && reader->decision.kernel->host_inputs.empty();
         });
}

}  // namespace

std::vector<Copy> Plan::find_copies() const {
  std::vector<Copy> copies;
  for (const Edge& edge : edges_) {
    // An initializer that both sides read is duplicated.
    if (edge.is_initializer || plainly_stays_on_device(edge)) continue;
    for (Demand& demand : demands_on(edge)) {
      const bool is_made_here = edge.producer && demand.scope == edge.scope;
      // What comes from outside a graph is delivered to its readers, unless they disagree.
      if (!is_made_here && (demand.on_host.empty() || demand.on_device.empty())) continue;
      const bool to_device = !is_made_here || !is_made_on_device(edge);
      std::vector<const Step*>& readers = to_device ? demand.on_device : demand.on_host;
      if (!readers.empty()) copies.push_back({&edge, demand.scope, to_device, std::move(readers)});
    }
  }
  return copies;
}

}  // namespace ortdiag::placement
