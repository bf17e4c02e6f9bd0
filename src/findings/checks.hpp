// What the checks share.
#pragma once
#include <functional>
#include <span>

#include "ortdiag/graph/traits.hpp"
#include "rules.hpp"

namespace ortdiag::findings {

using graph::NodeId;

void add(Findings& findings, const Rule& rule, Severity severity, std::vector<std::string> nodes,
         std::string message, Remedy remedy, std::optional<double> cost_us = std::nullopt,
         std::string headline = "");
// The caller adds the cost and the change, if there are any.
ProgramFinding& add(ProgramFindings& findings, const Rule& rule, Severity severity,
                    std::optional<size_t> setup, std::string message, Remedy remedy);
bool has_finding(const Findings& findings, const Rule& rule);

// Memcpy nodes are left out.
std::vector<NodeId> select_nodes(
    const Evidence& evidence,
    const std::function<bool(const graph::Node&, const placement::PlacedNode&)>& wanted);
// Real work on the CPU, without the nodes that ONNX Runtime added around it.
std::vector<NodeId> fallbacks(const Evidence& evidence);
// Whether a length of the tensor, from that axis on, can differ from run to run.
bool varies(const Evidence& evidence, const std::string& tensor, size_t first_axis = 0);

// The run's time, less that of our own detours.
double users_time(const Evidence& evidence);
// Whether the sizes of heavy nodes are unknown without a run, so that the estimate is no whole to
// take shares of.
bool is_incomplete(const Evidence& evidence);
double time_of(const Evidence& evidence, std::span<const NodeId> nodes);
// A tenth of the run's time or more.
bool is_costly(const Evidence& evidence, double cost_us);
// A warning if it is a costly share of the run, and long enough to be worth a change.
Severity severity_by_cost(const Evidence& evidence, double cost_us);
// "1.20 ms (14% of the run, measured)". A cost that is not whole leaves out what is known only in a
// run.
std::string cost_in_words(const Evidence& evidence, double cost_us, bool is_whole = true);
// The time of the downloads, if it is known only together with the wait for earlier GPU work.
double time_of_waiting_downloads(const Evidence& evidence);
// A sentence to follow a cost that counts such downloads, or nothing.
std::string caveat_on_downloads(const Evidence& evidence);
// The same as cost_in_words, for the time of some nodes.
std::string time_in_words(const Evidence& evidence, std::span<const NodeId> nodes);
bool are_sized(const Evidence& evidence, std::span<const NodeId> nodes);
bool is_sized(const Evidence& evidence, const timeline::Copy& copy);

std::vector<std::string> names_of(const Evidence& evidence, std::span<const NodeId> nodes);
// "'name'", safe inside a message.
std::string quoted(const std::string& name);
// The first three, or only one if they are long.
std::string list_some(const std::vector<std::string>& names);
// "Conv 'name'"
std::string node_label(const Evidence& evidence, NodeId id);
// "9 Shape, 6 Slice and 3 Concat"
std::string count_op_types(const Evidence& evidence, std::span<const NodeId> nodes);
std::vector<std::string> op_types_of(const Evidence& evidence, std::span<const NodeId> nodes);

}  // namespace ortdiag::findings
