// What an attention layer computes, however it is spelled.
#pragma once
#include "context.hpp"

namespace ortdiag::passes {

// A tensor that is [batch, heads, sequence, head size] once it is transposed in that order.
struct Heads {
  std::string tensor;
  Shape order{0, 1, 2, 3};
  Exprs shape;       // In that order.
  std::string flat;  // The same as [batch, sequence, heads * head size], if the model has it so.
  double flat_scale = 1;  // What the model multiplies `flat` by on the way.
};

// The keys or the values.
struct Memory {
  Heads whole;                  // As the product reads them.
  Heads fresh;                  // This run's part, with heads that several queries share only once.
  const Node* cache = nullptr;  // The Concat that appends `fresh` to the past.
};

// Something that is done to the scores before the Softmax.
struct ScoreTerm {
  std::string tensor;
  // For a condition: whether true keeps a score, and what replaces the others. Otherwise the tensor
  // is added.
  std::optional<bool> keeps_if = std::nullopt;
  double fill = 0;
};

struct AttentionLayer {
  Heads queries;
  Memory keys;
  Memory values;
  double scale = 1;
  std::vector<ScoreTerm> terms;
  bool is_causal = false;          // Apart from what the terms say.
  bool zeroes_empty_rows = false;  // A query that sees no key gives zeros.
  // It gives [batch, heads, queries, head size], or the first two as one axis.
  const Node* last = nullptr;
  std::vector<NodeId> nodes;

  Exprs scores() const {
    return {queries.shape[0], queries.shape[1], queries.shape[2], keys.whole.shape[2]};
  }
};

// Anchored at a Softmax, or at the standard Attention on split heads.
std::variant<NoMatch, Declined, AttentionLayer> match_attention_layer(const Context& c,
                                                                      const Node& anchor);

// Follows a tensor of rank 4 back through Transposes and, if `scale` is given, scalar factors,
// which multiply it.
Heads trace_heads(const Context& c, const std::string& tensor, const Shape& order, double* scale);

}  // namespace ortdiag::passes
