#pragma once
#include <onnx/onnx_pb.h>

namespace ortdiag::graph {

// Writes each local function's default attributes into the calls that leave them out. ONNX's
// inliner would drop them.
void add_default_attributes(onnx::ModelProto& model);

}  // namespace ortdiag::graph
