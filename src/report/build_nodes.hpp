// From the placed graph and its runs to the report's plain records.
#pragma once
#include "ortdiag/report/report.hpp"

namespace ortdiag::report {

// A node's or a copy's entry in what was measured and in what was estimated.
Times times_at(const observation::Observation& seen,
               std::vector<double> timeline::Breakdown::* list, size_t index);

std::optional<std::string> node_name(const graph::Graph& graph, std::optional<graph::NodeId> id);
std::vector<Node> build_nodes(const findings::Evidence& evidence);
std::vector<Span> build_spans(const observation::Observation& seen);

}  // namespace ortdiag::report
