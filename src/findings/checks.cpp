#include "checks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {

void add(Findings& findings, const Rule& rule, Severity severity, std::vector<std::string> nodes,
         std::string message, Remedy remedy, std::optional<double> cost_us, std::string headline) {
  findings.push_back({std::string(rule.about.code), severity, std::move(nodes), std::move(message),
                      std::move(remedy), cost_us, std::move(headline)});
}

ProgramFinding& add(ProgramFindings& findings, const Rule& rule, Severity severity,
                    std::optional<size_t> setup, std::string message, Remedy remedy) {
  Finding finding{
      std::string(rule.about.code), severity, {}, std::move(message), std::move(remedy)};
  return findings.emplace_back(std::move(finding), setup);
}

bool has_finding(const Findings& findings, const Rule& rule) {
  return std::ranges::count(findings, rule.about.code, &Finding::code) > 0;
}

std::vector<NodeId> select_nodes(
    const Evidence& evidence,
    const std::function<bool(const graph::Node&, const placement::PlacedNode&)>& wanted) {
  std::vector<NodeId> nodes;
  for (NodeId id = 0; id < evidence.placement.nodes.size(); ++id) {
    const graph::Node& node = evidence.graph().node(id);
    if (!placement::is_memcpy(node.op) && wanted(node, evidence.placement.nodes[id]))
      nodes.push_back(id);
  }
  return nodes;
}

std::vector<NodeId> fallbacks(const Evidence& evidence) {
  std::vector<NodeId> nodes;
  for (NodeId id = 0; id < evidence.placement.nodes.size(); ++id) {
    if (evidence.causes.fallback_behind(id) == id) nodes.push_back(id);
  }
  return nodes;
}

bool varies(const Evidence& evidence, const std::string& tensor, size_t first_axis) {
  const std::optional<graph::Exprs>& shape = evidence.shapes.of(tensor).shape;
  for (size_t axis = first_axis; shape && axis < shape->size(); ++axis) {
    if (!(*shape)[axis].constant()) return true;
  }
  return false;
}

double users_time(const Evidence& evidence) { return evidence.time.total - evidence.time.detours; }

bool is_incomplete(const Evidence& evidence) {
  size_t unsized = 0;
  for (NodeId id = 0; id < evidence.totals.size(); ++id) {
    if (evidence.totals[id].is_work_known) continue;
    const Operation& op = evidence.graph().node(id).op;
    if (op.is(Trait::Convolution) || op.is(Trait::MatrixProduct)) return true;
    ++unsized;
  }
  return 2 * unsized > evidence.totals.size();
}

double time_of(const Evidence& evidence, std::span<const NodeId> nodes) {
  double total = 0;
  for (const NodeId id : nodes) {
    const bool is_detour = evidence.is_measured && evidence.placement.nodes[id].is_detour();
    if (!is_detour) total += evidence.time.by_node[id];
  }
  return total;
}

bool is_costly(const Evidence& evidence, double cost_us) {
  constexpr double kCostlyShare = 0.1;
  return cost_us > 0 && cost_us >= kCostlyShare * users_time(evidence) && !is_incomplete(evidence);
}

Severity severity_by_cost(const Evidence& evidence, double cost_us) {
  // In a model that takes next to no time, everything is a large share.
  constexpr double kLeastWorthWarning = 100;
  return cost_us >= kLeastWorthWarning && is_costly(evidence, cost_us) ? Severity::Warning
                                                                       : Severity::Info;
}

std::string cost_in_words(const Evidence& evidence, double cost_us, bool is_whole) {
  if (!is_whole && !evidence.is_measured) {
    return cost_us == 0 ? "a time that only a run can tell"
                        : fmt::format("{} or more (estimated; only a run can tell the rest)",
                                      format_time(cost_us));
  }
  if (is_incomplete(evidence)) return format_time(cost_us) + " (estimated)";
  return fmt::format("{} ({} of the run, {})", format_time(cost_us),
                     format_share(cost_us, users_time(evidence)),
                     evidence.is_measured ? "measured" : "estimated");
}

double time_of_waiting_downloads(const Evidence& evidence) {
  if (evidence.seen.basis() != timeline::TimeBasis::LaunchOnly) return 0;
  double time = 0;
  for (size_t i = 0; i < evidence.sized_run.copies.size(); ++i) {
    if (!evidence.sized_run.copies[i].to_device) time += evidence.time.by_copy[i];
  }
  return time;
}

std::string caveat_on_downloads(const Evidence& evidence) {
  if (time_of_waiting_downloads(evidence) == 0) return "";
  return " That is an upper bound, since a download's time includes the wait for earlier GPU work.";
}

std::string time_in_words(const Evidence& evidence, std::span<const NodeId> nodes) {
  return cost_in_words(evidence, time_of(evidence, nodes), are_sized(evidence, nodes));
}

bool are_sized(const Evidence& evidence, std::span<const NodeId> nodes) {
  return std::ranges::all_of(nodes, [&](NodeId id) {
    return evidence.totals[id].is_work_known &&
           (evidence.totals[id].is_count_known || evidence.totals[id].calls > 1);
  });
}

bool is_sized(const Evidence& evidence, const timeline::Copy& copy) {
  // A guessed loop counts as known if it was given its limit of iterations, which a note says.
  return (copy.bytes || copy.count == 0 || timeline::is_read_back(evidence.graph(), copy)) &&
         (copy.count > 1 || timeline::is_count_known(evidence.sized_run, evidence.totals, copy));
}

std::vector<std::string> names_of(const Evidence& evidence, std::span<const NodeId> nodes) {
  std::vector<std::string> names;
  for (const NodeId id : nodes) names.push_back(graph::user_name(evidence.graph().node(id).name));
  return names;
}

std::string quoted(const std::string& name) {
  return "'" + printable(graph::user_name(name)) + "'";
}

std::vector<std::string> op_types_of(const Evidence& evidence, std::span<const NodeId> nodes) {
  std::vector<std::string> types;
  for (const NodeId id : nodes) types.push_back(evidence.graph().node(id).op.type);
  return types;
}

std::string count_op_types(const Evidence& evidence, std::span<const NodeId> nodes) {
  return tallied(op_types_of(evidence, nodes));
}

std::string list_some(const std::vector<std::string>& names) {
  constexpr size_t kLongName = 40;
  return listed(names, !names.empty() && names[0].size() > kLongName ? 1 : 3);
}

std::string node_label(const Evidence& evidence, NodeId id) {
  return evidence.graph().node(id).op.type + " " + quoted(evidence.graph().node(id).name);
}

}  // namespace ortdiag::findings
