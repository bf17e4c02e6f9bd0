#pragma once
#include "context.hpp"

namespace ortdiag::passes {

// MatMul(source, weights) + bias, or some of its columns.
struct Projection {
  std::string source;  // Empty if no constant matrix makes it. The bias may still be known.
  std::string weights;
  std::string bias;      // A constant vector, or "".
  std::string unbiased;  // The tensor without the bias. Empty for a part of a product.
  int64_t first_column = 0;
  int64_t columns = 0;
};

// For a tensor of rank 3 whose last size is fixed.
Projection trace_projection(const Context& c, const std::string& tensor);

// The operand and the constant vector that an Add puts on its last axis.
std::optional<std::pair<std::string, std::string>> split_off_bias(const Context& c,
                                                                  const std::string& sum);

// Side by side. A missing bias counts as zeros. Empty if a weight cannot be read.
std::optional<Tensor> pack_weights(const Context& c, std::span<const Projection> parts);
Tensor pack_biases(const Context& c, std::span<const Projection> parts, DType dtype);

}  // namespace ortdiag::passes
