#include "channels_last.hpp"

namespace ortdiag::findings {

bool channels_last_may_help(const Evidence& evidence) {
  // The wheels before it refuse the option, and then run the whole model on the CPU.
  constexpr int kFirstRelease = 22;
  if (!evidence.has_edges || evidence.placement.release->number() < kFirstRelease) return false;
  bool has_convolution = false;
  for (NodeId id = 0; id < evidence.placement.nodes.size(); ++id) {
    const graph::Node& node = evidence.graph().node(id);
    // With the option, shape arithmetic lands on CUDA, and each of its results is downloaded.
    if (!evidence.placement.nodes[id].on_cuda() || node.op.domain.ends_with("nhwc")) return false;
    if (!node.op.is(Trait::Convolution) && !node.op.is(Trait::Pools)) continue;
    // It has no kernels in float64, and the model then does not load.
    if (evidence.shapes.of(node.input(0)).dtype == DType::Double) return false;
    has_convolution = has_convolution || node.op.is(Trait::Convolution);
  }
  return has_convolution;
}

}  // namespace ortdiag::findings
