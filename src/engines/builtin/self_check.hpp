#pragma once
#include "../running.hpp"

namespace ortdiag::engines {

// Compares the executor's last outputs with those of ONNX Runtime's CPU provider, and if they
// differ, looks for the node.
observation::SelfCheck check_against_cpu(runtime::Executor& executor, const graph::Model& model,
                                         const graph::Graph& placed,
                                         std::span<const inputs::Feed> feeds);

Note note_on_check(const observation::SelfCheck& check);

}  // namespace ortdiag::engines
