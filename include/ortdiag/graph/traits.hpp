#pragma once
#include "ortdiag/graph/graph.hpp"

namespace ortdiag::graph {

bool draws_random_numbers(const Operation& op);
// False if the model gives the node an attribute of a kind that an Operation cannot hold, such as a tensor of strings.
bool is_described_whole(const Node& node);
// An initializer with those contents.
Value value_holding(std::shared_ptr<const Constant> constant);

}  // namespace ortdiag::graph
