// Between [batch, sequence, heads * size] and [batch, heads, sequence, size].
#pragma once
#include "kernels/attend.hpp"

namespace ortdiag::cuda {

// Columns [first, first + width) of the flat form. A bias has an element for each column of all
// operands, and this one's start at `bias_start`.
TensorView split_heads(Call& call, const TensorView& x, int64_t first, int64_t width, int64_t heads,
                       const TensorView& bias = {}, int64_t bias_start = 0);
// A scale of 0 stands for the usual one.
void attend_into_output(Call& call, Attention job, bool merge_heads);

}  // namespace ortdiag::cuda
