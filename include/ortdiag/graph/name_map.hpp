#pragma once
#include <boost/unordered/unordered_node_map.hpp>
#include <string>
#include <string_view>

namespace ortdiag::graph {

// A map from a tensor's name, for tables with an entry for each tensor. In a large graph such a
// table outgrows the CPU's caches, and Boost's map has fewer cache misses than std::unordered_map.
// A reference to an entry stays valid when others are added.
template <class T>
using NameMap = boost::unordered_node_map<std::string, T>;

// The same, for names that outlive the map.
template <class T>
using NameViewMap = boost::unordered_node_map<std::string_view, T>;

}  // namespace ortdiag::graph
