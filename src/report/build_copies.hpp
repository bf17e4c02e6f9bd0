#pragma once
#include "build_nodes.hpp"

namespace ortdiag::report {

// These look through Memcpy nodes.
std::optional<graph::NodeId> real_producer(const graph::Graph& graph, const std::string& tensor);
std::vector<graph::NodeId> real_readers(const graph::Graph& graph, const std::string& tensor);

std::vector<Copy> build_copies(const findings::Evidence& evidence);

}  // namespace ortdiag::report
