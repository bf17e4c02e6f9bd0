#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

int64_t count_memcpy_nodes(const Evidence& evidence) {
  return std::ranges::count(evidence.sized_run.copies, timeline::CopyKind::Internal,
                            &timeline::Copy::kind);
}

// What the verdict on placement puts a price on.
double placement_cost(const Findings& findings) {
  double cost = 0;
  for (const Finding& finding : findings) {
    if (finding.code == kCpuFallback.about.code || finding.code == kHostValueCopy.about.code)
      cost += finding.cost_us.value_or(0);
  }
  return cost;
}

bool is_placement_sized(const Evidence& evidence) {
  return are_sized(evidence, fallbacks(evidence)) &&
         std::ranges::all_of(evidence.sized_run.copies, [&](const timeline::Copy& copy) {
           return copy.kind != timeline::CopyKind::Internal || is_sized(evidence, copy);
         });
}

std::string placement_verdict(const Evidence& evidence, const Findings& findings) {
  const auto& nodes = evidence.placement.nodes;
  const int64_t on_cpu = std::ranges::count_if(nodes, std::not_fn(&placement::PlacedNode::on_cuda));
  const int64_t shape_only =
      std::ranges::count_if(nodes, &placement::PlacedNode::is_shape_arithmetic);
  const int64_t memcpys = count_memcpy_nodes(evidence);
  if (on_cpu == 0 && memcpys == 0)
    return "Placement is not the problem: every node is on CUDA, with no Memcpy node.";
  if (on_cpu == shape_only && memcpys == 0) {
    return fmt::format(
        "Placement is not the problem: the CPU does only shape arithmetic ({}), which causes no "
        "copy.",
        counted(on_cpu, "node"));
  }
  const double cost = placement_cost(findings);
  const bool is_whole = is_placement_sized(evidence);
  const bool is_small = is_whole && !is_costly(evidence, cost) && !is_incomplete(evidence);
  return fmt::format(
      "Placement {} {}: {} and {}.", is_small ? "costs only" : "costs",
      cost_in_words(evidence, cost, is_whole),
      on_cpu == shape_only
          ? "no CPU fallback"
          : counted(std::max<int64_t>(std::ssize(fallbacks(evidence)), 1), "CPU fallback"),
      counted(memcpys, "Memcpy node"));
}

using Sink = std::pair<double, std::string>;

// The part of a finding's cost that the verdict on placement has counted already.
double placements_part(const Evidence& evidence, const Finding& finding) {
  const std::set<std::string> names(finding.nodes.begin(), finding.nodes.end());
  const auto is_named = [&](NodeId id) {
    return names.contains(graph::user_name(evidence.graph().node(id).name));
  };
  std::vector<NodeId> nodes = fallbacks(evidence);
  std::erase_if(nodes, std::not_fn(is_named));
  double time = time_of(evidence, nodes);
  for (size_t i = 0; i < evidence.sized_run.copies.size(); ++i) {
    const timeline::Copy& copy = evidence.sized_run.copies[i];
    const std::optional<NodeId> loop = timeline::repeating_loop(evidence.graph(), copy);
    if (copy.kind == timeline::CopyKind::Internal && loop && is_named(*loop))
      time += evidence.time.by_copy[i];
  }
  return time;
}

// A slow convolution is in the figure for all of them already.
bool is_part_of_convolutions(const Finding& finding, const Findings& findings) {
  if (finding.code != kSlowKernel.about.code) return false;
  return std::ranges::any_of(findings, [&](const Finding& other) {
    return other.code == kConvolutionBound.about.code &&
           std::ranges::count(other.nodes, finding.nodes.at(0)) > 0;
  });
}

// The costly findings, and the costly op types that none of them covers.
std::vector<Sink> time_sinks(const Evidence& evidence, const Findings& findings) {
  std::vector<Sink> sinks;
  std::set<std::string> covered;
  for (const Finding& finding : findings) {
    if (finding.headline.empty()) continue;
    const double counted_already = placements_part(evidence, finding);
    const double cost = finding.cost_us.value_or(0) - counted_already;
    if (!is_costly(evidence, cost) &&
        (finding.severity != Severity::Warning || counted_already > 0))
      continue;
    if (!is_part_of_convolutions(finding, findings)) sinks.emplace_back(cost, finding.headline);
    covered.insert(finding.nodes.begin(), finding.nodes.end());
  }
  std::map<std::string, std::vector<NodeId>> by_type;
  for (NodeId id = 0; id < evidence.placement.nodes.size(); ++id) {
    const graph::Node& node = evidence.graph().node(id);
    // The verdict on placement has counted the CPU's nodes, unless there are no others.
    const bool is_left = evidence.placement.nodes[id].on_cuda() || evidence.seen.is_cpu_session();
    if (is_left && !covered.contains(graph::user_name(node.name)))
      by_type[node.op.type].push_back(id);
  }
  for (const auto& [type, nodes] : by_type) {
    if (const double cost = time_of(evidence, nodes); is_costly(evidence, cost))
      sinks.emplace_back(cost, type);
  }
  std::ranges::sort(sinks, std::greater());
  return sinks;
}

std::string time_verdict(const Evidence& evidence, const Findings& findings) {
  if (evidence.seen.lacks_trace()) return " Where the time goes could not be measured.";
  if (is_incomplete(evidence))
    return " Where the time goes depends on sizes that only a run can tell.";
  std::vector<std::string> parts;
  for (const auto& [cost, what] : time_sinks(evidence, findings)) {
    if (cost > 0)
      parts.push_back(fmt::format("{} ({})", what, format_share(cost, users_time(evidence))));
  }
  if (parts.empty()) return "";
  const bool has_priced_placement =
      !evidence.seen.is_cpu_session() &&
      (count_memcpy_nodes(evidence) > 0 || !fallbacks(evidence).empty());
  return fmt::format(" {} {} time goes to {}.", has_priced_placement ? "Other" : "The",
                     evidence.is_measured ? "measured" : "estimated", listed(parts, 4));
}

}  // namespace

std::string verdict(const Evidence& evidence, const std::vector<Finding>& findings) {
  if (const auto& failure = evidence.seen.model->provider_failure) {
    return fmt::format(
        "Your ONNX Runtime cannot use the GPU: {}. The GPU's times here are estimates "
        "for when it can.",
        failure->reason);
  }
  std::string text = evidence.seen.is_cpu_session()
                         ? "No node ran on CUDA: the session used only the CPU provider."
                         : placement_verdict(evidence, findings);
  text += time_verdict(evidence, findings);
  if (has_finding(findings, kCpuSpinning) && has_finding(findings, kLoopSync))
    text += " A busy CPU here is only waiting.";
  if (const double waits = time_of_waiting_downloads(evidence); waits > 0) {
    text += fmt::format(
        " The downloads' {} includes waiting for earlier GPU work, which would remain without "
        "them.",
        format_time(waits));
  }
  const auto lacks_memory = [](const Finding& finding) {
    return finding.code == kGpuMemory.about.code && finding.severity == Severity::Warning;
  };
  if (std::ranges::any_of(findings, lacks_memory))
    text = "At these sizes the run may not fit in GPU memory. " + text;
  return has_finding(findings, kCudaKernelFails)
             ? "The model will fail when it runs on CUDA. " + text
             : text;
}

}  // namespace ortdiag::findings
