#pragma once
#include "ortdiag/core/error.hpp"
#include "ortdiag/placement/placement.hpp"

namespace ortdiag::placement {

// What `predict` finds, as a whole graph with its Casts and Memcpy nodes and the type of each
// tensor. It holds no weights, and PlacedNode has only its fallback and kernel.
Placement derive(const graph::Graph& graph, const Release& release);

graph::Value to_value(ValueType type);

// For a node of a known operator that neither provider can take, with why CUDA cannot.
// No provider has a kernel for a node, so no session can be made.
struct NoProviderError : InputError {
  NoProviderError(const std::string& message, std::string node_name)
      : InputError(message), node(std::move(node_name)) {}
  std::string node;
};
NoProviderError no_provider_error(const std::string& op_type, const std::string& node_name,
                                  const Fallback& fallback);

// The types that ONNX Runtime needs for the results of custom operators, where the model declares
// none.
std::unordered_map<std::string, DType> guess_custom_types(const graph::Graph& graph);

}  // namespace ortdiag::placement
