#include "build_nodes.hpp"

#include <fmt/format.h>

#include "ortdiag/core/text.hpp"

namespace ortdiag::report {
namespace {

using timeline::StepKind;

Span span_of_step(const graph::Graph& graph, const timeline::SizedRun& sized_run,
                  const timeline::Step& step) {
  if (step.kind == StepKind::Wait) return {.name = "wait for the GPU", .category = "wait"};
  if (step.kind == StepKind::Copy) {
    if (!step.copy) return {.name = "copy", .category = "copy"};
    const timeline::Copy& copy = sized_run.copies[*step.copy];
    return {.name = fmt::format("{} {}", copy.to_device ? "upload" : "download",
                                copy.tensor.value_or("")),
            .category = "copy",
            .detail = fmt::format(
                "{}, {}", name(copy.kind),
                copy.bytes ? format_bytes(static_cast<double>(*copy.bytes)) : "size unknown")};
  }
  return {.name = node_name(graph, step.node).value_or("copy"),
          .category = step.kind == StepKind::CpuNode
                          ? "cpu-node"
                          : (step.kind == StepKind::Detour ? "detour" : "cuda-node"),
          .detail = step.node ? graph.node(*step.node).op.type : ""};
}

}  // namespace

Times times_at(const observation::Observation& seen,
               std::vector<double> timeline::Breakdown::* list, size_t index) {
  return {seen.measured ? std::optional((*seen.measured.*list)[index]) : std::nullopt,
          seen.estimated ? std::optional((*seen.estimated.*list)[index]) : std::nullopt};
}

std::optional<std::string> node_name(const graph::Graph& graph, std::optional<graph::NodeId> id) {
  return id ? std::optional(graph::user_name(graph.node(*id).name)) : std::nullopt;
}

std::vector<Node> build_nodes(const findings::Evidence& evidence) {
  const graph::Graph& graph = evidence.graph();
  std::vector<Node> nodes;
  for (graph::NodeId id = 0; id < graph.nodes().size(); ++id) {
    const graph::Node& node = graph.node(id);
    if (placement::is_memcpy(node.op)) continue;
    const placement::PlacedNode& placed = evidence.placement.nodes[id];
    const timeline::NodeTotals& total = evidence.totals[id];
    const auto& library_calls = total.routines.library_calls;
    Node described{.name = graph::user_name(node.name),
                   .op_type = node.op.type,
                   .fallback = placed.fallback,
                   .builtin_kernel = placed.builtin_kernel,
                   .parent = node_name(graph, node.parent),
                   .origins = placed.origins,
                   .calls = total.calls,
                   .work = total.work,
                   .is_count_known = total.is_count_known,
                   .is_work_known = total.is_work_known && total.is_count_known,
                   .provider = placed.provider,
                   .library_calls = {library_calls.begin(), library_calls.end()},
                   .has_own_kernel = total.routines.has_own_kernel};
    if (total.output.dtype != DType::Undefined) described.output_shape = total.output.shape;
    if (total.is_work_known && (total.is_count_known || total.calls > 0))
      described.time = times_at(evidence.seen, &timeline::Breakdown::by_node, id);
    if (evidence.seen.measured) described.kernels = evidence.seen.measured->kernels_by_node[id];
    if (!evidence.seen.efforts.empty()) described.effort = evidence.seen.efforts[id];
    if (!evidence.seen.planning.empty()) described.planning = evidence.seen.planning[id];
    nodes.push_back(std::move(described));
  }
  return nodes;
}

std::vector<Span> build_spans(const observation::Observation& seen) {
  const timeline::Run& run = seen.typical_run;
  std::vector<Span> spans;
  const auto add = [&](Span span, timeline::Nanoseconds begin, timeline::Nanoseconds end) {
    span.begin = static_cast<double>(std::max(begin, run.begin) - run.begin) / 1e3;
    span.end = std::max(static_cast<double>(end - run.begin) / 1e3, span.begin);
    spans.push_back(std::move(span));
  };
  for (const timeline::Step& step : run.steps)
    add(span_of_step(seen.model->placement.graph(), seen.sized_run, step), step.begin, step.end);

  for (const backend::Activity& activity : run.activities) {
    if (activity.kind == backend::ActivityKind::Wait) continue;
    const bool crosses = activity.is_transfer();
    add({.track = crosses ? Span::Track::Copies : Span::Track::Gpu,
         .name = activity.region ? spans[*activity.region].name : activity.name,
         .category = crosses ? "transfer" : "kernel",
         .detail = activity.name,
         .cause = activity.region},
        activity.begin, activity.end);
  }
  // With no GPU, the host does a CUDA node's work itself, while it issues it.
  for (size_t i = 0; seen.basis() == timeline::TimeBasis::Cpu && i < run.steps.size(); ++i) {
    const timeline::Step& step = run.steps[i];
    if (step.seen_by_profiler || (step.kind != StepKind::CudaNode && step.kind != StepKind::Copy))
      continue;
    const bool crosses = step.kind == StepKind::Copy;
    add({.track = crosses ? Span::Track::Copies : Span::Track::Gpu,
         .name = spans[i].name,
         .category = crosses ? "transfer" : "kernel",
         .detail = spans[i].detail,
         .cause = i},
        step.begin, step.end);
  }
  add({.name = "run", .category = "run"}, run.begin, run.end);
  return spans;
}

}  // namespace ortdiag::report
