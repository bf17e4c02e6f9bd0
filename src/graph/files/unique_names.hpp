#pragma once
#include <string_view>

namespace onnx {
class GraphProto;
}

namespace ortdiag::graph {

// Followed by a number.
constexpr std::string_view kRenameMark = "@ortdiag";

// Gives every tensor and node a name that no other subgraph uses. An unnamed node takes its first
// output's name.
void make_names_unique(onnx::GraphProto& graph);

// Each subgraph in which ONNX Runtime uploads an outer tensor gives the result the same name, which
// the outer graph may use too.
void make_uploads_unique(onnx::GraphProto& graph);

}  // namespace ortdiag::graph
