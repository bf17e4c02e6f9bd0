#include "build_copies.hpp"

#include <algorithm>
#include <map>

namespace ortdiag::report {
namespace {

using graph::NodeId;
using timeline::CopyKind;

// A copy made by control flow knows its tensor by the user's name, which several subgraphs may
// share.
class TensorsOfSubgraphs {
 public:
  explicit TensorsOfSubgraphs(const graph::Graph& graph) {
    for (const graph::Node& node : graph.nodes()) {
      if (!node.parent) continue;
      for (const auto* tensors : {&node.inputs, &node.outputs}) {
        for (const std::string& tensor : *tensors)
          names_.try_emplace({*node.parent, graph::user_name(tensor)}, tensor);
      }
    }
  }

  std::string find(NodeId holder, const std::string& user_name) const {
    const auto found = names_.find({holder, user_name});
    return found == names_.end() ? user_name : found->second;
  }

 private:
  std::map<std::pair<NodeId, std::string>, std::string> names_;
};

struct Ends {
  std::string tensor;
  std::optional<NodeId> producer;
  std::vector<NodeId> consumers;
  std::optional<NodeId> root_cause;
};

Ends find_ends(const findings::Evidence& evidence, const TensorsOfSubgraphs& inner,
               const timeline::Copy& site) {
  const graph::Graph& graph = evidence.graph();
  const std::string name = site.tensor.value_or("");
  if (site.kind == CopyKind::Input) return {name, std::nullopt, real_readers(graph, name)};
  if (site.kind == CopyKind::Output || !site.node) return {name, real_producer(graph, name)};
  const NodeId id = *site.node;
  const graph::Node& node = graph.node(id);
  if (site.kind == CopyKind::Internal) {
    if (!site.tensor) return {};
    Ends ends{node.input(0), real_producer(graph, node.input(0)),
              real_readers(graph, node.output()), evidence.causes.fallback_behind(id)};
    // With no fallback, the copy is there because its reader wants the value on the other side.
    if (!ends.root_cause && !ends.consumers.empty()) ends.root_cause = ends.consumers.front();
    return ends;
  }
  if (!node.has_subgraphs()) return {"", id, {id}, id};

  Ends ends{inner.find(id, name)};
  ends.producer = real_producer(graph, ends.tensor);
  if (!ends.producer || graph.node(*ends.producer).parent != id)
    ends.consumers = real_readers(graph, ends.tensor);
  std::erase_if(ends.consumers, [&](NodeId reader) { return graph.node(reader).parent != id; });
  if (ends.consumers.empty()) ends.consumers = {id};
  const std::optional<NodeId> on_host = site.to_device ? ends.producer : ends.consumers.front();
  ends.root_cause =
      (on_host ? evidence.causes.fallback_behind(*on_host) : std::nullopt).value_or(id);
  return ends;
}

std::optional<std::vector<std::string>> spell(const graph::Inferred& tensor) {
  if (!tensor.shape || tensor.kind != graph::ValueKind::Tensor) return std::nullopt;
  std::vector<std::string> lengths;
  for (const graph::Expr& length : *tensor.shape)
    lengths.push_back(graph::user_name(length.text()));
  return lengths;
}

}  // namespace

std::optional<NodeId> real_producer(const graph::Graph& graph, const std::string& tensor) {
  const std::optional<NodeId> producer = graph.producer(tensor);
  return producer && placement::is_memcpy(graph.node(*producer).op)
             ? real_producer(graph, graph.node(*producer).input(0))
             : producer;
}

std::vector<NodeId> real_readers(const graph::Graph& graph, const std::string& tensor) {
  std::vector<NodeId> readers;
  for (const graph::Use& use : graph.uses(tensor)) {
    if (placement::is_memcpy(graph.node(use.node).op)) {
      std::ranges::copy(real_readers(graph, graph.node(use.node).output()),
                        std::back_inserter(readers));
    } else if (readers.empty() || readers.back() != use.node) {
      readers.push_back(use.node);
    }
  }
  return readers;
}

std::vector<Copy> build_copies(const findings::Evidence& evidence) {
  const graph::Graph& graph = evidence.graph();
  const TensorsOfSubgraphs inner(graph);
  std::vector<Copy> copies;
  for (const timeline::Copy& site : evidence.sized_run.copies) {
    const Ends ends = find_ends(evidence, inner, site);
    const bool is_profiled = site.node && !evidence.placement.nodes[*site.node].provider.empty();
    Copy copy{
        .site = site,
        .node = site.kind == CopyKind::Implicit || is_profiled ? node_name(graph, site.node)
                                                               : std::nullopt,
        .time = times_at(evidence.seen, &timeline::Breakdown::by_copy, copies.size()),
        .producer = node_name(graph, ends.producer),
        .root_cause = node_name(graph, ends.root_cause),
        .loop = node_name(graph, timeline::repeating_loop(graph, site)),
        .shape = spell(evidence.shapes.of(ends.tensor)),
        .is_count_known = timeline::is_count_known(evidence.sized_run, evidence.totals, site)};
    for (const NodeId reader : ends.consumers)
      copy.consumers.push_back(graph::user_name(graph.node(reader).name));
    if (!site.bytes && !evidence.seen.measured) copy.time = {};
    copies.push_back(std::move(copy));
  }
  return copies;
}

}  // namespace ortdiag::report
