// Reads what an attention mask means from the nodes that build it.
#pragma once
#include "patch.hpp"

namespace ortdiag::passes {

// An added score at or below this hides its key.
constexpr double kHidingScore = -1e4;

struct MaskMeaning {
  std::string padding;     // A tensor of [batch, keys] that is 0 for a hidden key, or "".
  bool is_causal = false;  // A query sees no later key. The last query goes with the last key.
  double kept = 0;         // The tensor's value where a key is seen,
  double hidden = 0;       // and where it is not.
};

// `scores` is [batch, heads, queries, keys]. Empty if the mask is anything more than that.
std::optional<MaskMeaning> read_mask(const graph::Matcher& m, const std::string& mask,
                                     const Exprs& scores);

constexpr const char* kMaskAssumption =
    "Masks hold only 0 and 1. A query that sees no key at all, such as padding at the start of a "
    "causal sequence, may get another finite result.";

}  // namespace ortdiag::passes
