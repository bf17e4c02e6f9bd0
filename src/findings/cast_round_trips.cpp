#include <fmt/format.h>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

// The Cast that undoes this one, if nothing else reads its result.
const graph::Node* cast_back(const graph::Matcher& m, const graph::Node& node) {
  const graph::Node* back = node.op.is("Cast") ? m.next(&node, "Cast") : nullptr;
  if (!back) return nullptr;
  const DType given = m.dtype(node.input(0));
  const DType between = m.dtype(node.output());
  const bool returns = given == m.dtype(back->output()) && given != between;
  return returns && is_floating(given) && is_floating(between) ? back : nullptr;
}

void check_cast_round_trips(const Evidence& evidence, Findings& findings) {
  const graph::Matcher m{evidence.graph(), evidence.shapes};
  std::vector<NodeId> nodes;
  bool narrows = false;
  std::vector<bool> is_taken(evidence.placement.nodes.size());
  for (NodeId id = 0; id < is_taken.size(); ++id) {
    const graph::Node& node = m.graph.node(id);
    const graph::Node* back = cast_back(m, node);
    if (!back || is_taken[id] || !evidence.placement.nodes[id].on_cuda()) continue;
    is_taken[m.id_of(*back)] = true;
    nodes.insert(nodes.end(), {id, m.id_of(*back)});
    narrows = narrows || bits(m.dtype(node.output())) < bits(m.dtype(node.input(0)));
  }
  if (nodes.empty()) return;
  const double cost = time_of(evidence, nodes);
  add(findings, kCastRoundTrips, severity_by_cost(evidence, cost), names_of(evidence, nodes),
      fmt::format(
          "{} cast to another float type and straight back, first at {}. That takes {}{}.",
          counted(std::ssize(nodes) / 2, "tensor is", "tensors are"),
          node_label(evidence, nodes[0]), time_in_words(evidence, nodes),
          narrows ? ", and the narrow type rounds or overflows what the wide one held" : ""),
      "Remove each pair of Casts. A float16 converter leaves them between two nodes that it keeps "
      "in float32.",
      cost, "Casts there and back");
}

}  // namespace

const Rule kCastRoundTrips{
    .about = {.code = "cast-round-trips",
              .title = "Casts there and back",
              .finds = "A Cast between float types on CUDA whose only reader casts back, after "
                       "ONNX Runtime's optimizers.",
              .matters =
                  "Each pair is two passes over the tensor. Through float16 it also brings back "
                  "the overflow that keeping its neighbours in float32 was meant to prevent.",
              .remedy = "Remove the pairs, so that the float32 nodes feed each other.",
              .passes = {&passes::kNoOps}},
    .needs = Needs::Edges,
    .check = check_cast_round_trips};

}  // namespace ortdiag::findings
