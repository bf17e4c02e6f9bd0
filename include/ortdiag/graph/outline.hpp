// Models that are made to be placed and read, never to be run or saved.
#pragma once
#include "ortdiag/graph/model.hpp"

namespace ortdiag::graph {

// The graph's nodes and declarations, with the values of its small constants only. Node ids are kept.
Model outline_of(const Graph& graph);

// The model with element types declared for tensors that had none.
Model with_types_declared(const Model& model, const std::unordered_map<std::string, DType>& types);

int64_t ir_version(const Model& model);

}  // namespace ortdiag::graph
