// Models that are made to be placed and read, never to be run or saved.
#pragma once
#include <set>

#include "ortdiag/graph/model.hpp"

namespace ortdiag::graph {

// The graph's nodes and declarations, with the values of its small constants only. Node ids are
// kept.
Model outline_of(const Graph& graph);

// The model as stand-ins for some operators need it: they take no omitted input, and their results
// need declared types.
Model for_stand_ins(const Model& model, const std::set<std::string>& operators,
                    const std::unordered_map<std::string, DType>& types);

// The model with zeros for its large weights, which all refer to one sparse file that is made in
// `folder`. Placement does not depend on their values, so none need be converted for it.
Model with_blank_weights(const Model& model, const std::filesystem::path& folder);

int64_t ir_version(const Model& model);

}  // namespace ortdiag::graph
