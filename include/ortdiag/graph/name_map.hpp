#pragma once
#include <boost/unordered/unordered_node_map.hpp>
#include <string>
#include <string_view>

namespace ortdiag::graph {

// For the tables that have an entry for each tensor. In a large graph they outgrow the caches, and
// this one then misses them less often than std::unordered_map. Its entries never move.
template <class T>
using NameMap = boost::unordered_node_map<std::string, T>;
template <class T>
using NameViewMap = boost::unordered_node_map<std::string_view, T>;

}  // namespace ortdiag::graph
