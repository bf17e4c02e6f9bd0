// A decoder's key-value cache: the outputs of one step that are inputs of the next.
#pragma once
#include "ortdiag/graph/graph.hpp"

namespace ortdiag::inputs {

struct CacheTensor {
  std::string input;
  std::string output;
};

std::vector<CacheTensor> find_cache(const graph::Graph& graph);

// The keys and values of cross-attention, which are computed once, from the encoder's result.
bool is_of_encoder(const std::string& name);
// The encoder's cache, where it is an input on every step and never an output.
std::vector<std::string> find_fixed_inputs(const graph::Graph& graph,
                                           const std::vector<CacheTensor>& states);

}  // namespace ortdiag::inputs
