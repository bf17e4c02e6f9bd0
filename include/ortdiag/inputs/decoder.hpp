// The inputs of a decoder at the two kinds of step in which it generates text.
#pragma once
#include "ortdiag/inputs/input_sizes.hpp"

namespace ortdiag::inputs {

struct DecoderStep {
  InputRequest request;
  int64_t new_tokens = 0;
  int64_t past_tokens = 0;
};

struct DecoderSteps {
  InputRequest usual;                  // A decode step, but for the sizes that the user gave.
  std::optional<DecoderStep> prefill;  // Empty if the model takes one token at a time.
  DecoderStep decode;
  double cache_bytes = 0;  // Before the decode step.
};

// Empty if the model has no cache that grows, or if the request gives whole shapes.
std::optional<DecoderSteps> find_decoder_steps(const graph::Graph& graph,
                                               const InputRequest& request);

// The request at the usual step if the model is such a decoder, and otherwise as it is.
InputRequest at_usual_step(const graph::Graph& graph, const InputRequest& request);

}  // namespace ortdiag::inputs
