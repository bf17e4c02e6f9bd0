// The Python that remedies and changes offer. Each line is indented by four spaces. The code
// expects `ort`, a `session`, and the inputs in `feeds`.
#pragma once
#include "ortdiag/findings/evidence.hpp"
#include "ortdiag/inputs/cache.hpp"

namespace ortdiag::findings {

// `path` is a Python expression.
std::string session_code(const std::string& path,
                         const std::map<std::string, std::string>& provider_options);
// Runs once with IOBinding.
std::string binding_code(const Evidence& evidence);
// Defines `run`, for a session with enable_cuda_graph.
std::string replay_code(bool keeps_outputs_on_gpu);
// Defines `step`, which keeps a decoder's cache on the GPU.
std::string decoding_code(const graph::Graph& graph);

// The same for any outputs that are the next run's inputs.
std::string feedback_code(const std::vector<inputs::CacheTensor>& states);
// Defines `run_both`, which hands one session's outputs to another on the GPU.
std::string handover_code(const std::vector<inputs::CacheTensor>& tensors);
// Whether ONNX Runtime can capture the model as a CUDA graph, and a replay gives the right results.
bool can_replay(const Evidence& evidence);

}  // namespace ortdiag::findings
