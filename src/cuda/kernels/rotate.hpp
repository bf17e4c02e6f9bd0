#pragma once
#include "call.hpp"

namespace ortdiag::cuda {

// A rotary embedding.
struct Rotation {
  TensorView out, in;  // [batch, heads, tokens, size], or [batch, tokens, heads * size].
  int64_t heads = 0;
  TensorView cosines, sines;  // A row for each position.
  // One for each token, or a single one for the first token. Without them, the tables have a row
  // for each token.
  TensorView positions;
  bool interleaved = false;
};

void rotate(Call& call, const Rotation& job);

}  // namespace ortdiag::cuda
