// Layers that exporters spell out in several nodes. Each match starts from one node, and misses
// unless that is the spelling's anchor, so a walk over the graph meets each layer once.
#pragma once
#include "ortdiag/graph/shapes.hpp"

namespace ortdiag::graph {

struct PatternMatch {
  // In order. The last makes the result, and nothing outside reads the others' data.
  std::vector<NodeId> nodes;
  std::string input;
};

struct GroupNorm : PatternMatch {
  int64_t groups = 0;
  float epsilon = 0;
  std::vector<double> gamma;  // One for each channel.
  std::vector<double> beta;
};

struct LayerNorm : PatternMatch {
  int64_t axis = -1;
  float epsilon = 0;
  std::string scale;  // Constants of the normalized shape, or "".
  std::string bias;
};

struct Gelu : PatternMatch {
  bool uses_tanh = false;
};

// Softmax(queries x keys) x values, whatever scales, masks and casts lie between.
struct AttentionCore {
  NodeId scores = 0;            // The first product.
  std::vector<NodeId> between;  // In order, the Softmax included.
  NodeId context = 0;           // The second product.
};

// Anchored at the Softmax.
std::optional<AttentionCore> match_attention_core(const Graph& graph, const Shapes& shapes,
                                                  NodeId id);
// Anchored at the InstanceNormalization, GroupNormalization or first ReduceMean.
std::optional<GroupNorm> match_group_norm(const Graph& graph, const Shapes& shapes, NodeId id);
// Anchored at the first ReduceMean.
std::optional<LayerNorm> match_layer_norm(const Graph& graph, const Shapes& shapes, NodeId id);
// Anchored at the ReduceMean. It has a scale and no bias.
std::optional<LayerNorm> match_rms_norm(const Graph& graph, const Shapes& shapes, NodeId id);
// Anchored at the Erf or Tanh.
std::optional<Gelu> match_gelu(const Graph& graph, const Shapes& shapes, NodeId id);

}  // namespace ortdiag::graph
