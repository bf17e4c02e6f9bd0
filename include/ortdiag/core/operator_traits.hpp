// What is known of each operator, whatever its arguments. operator_traits.cpp has the table.
#pragma once
#include <cstdint>

namespace ortdiag {

enum class Trait : uint8_t {
  Convolution,
  Attention,
  Recurrent,
  // Each element of the result comes from the matching ones of the inputs, after broadcasting.
  Elementwise,
  // The first result has the first input's shape and type.
  KeepsShape,
  // The result is the input's memory, in another shape or the same.
  View,
  // It reads no element of its input.
  ReadsShape,
  // It runs subgraphs.
  ControlFlow,
  // It copies or converts every element, with no arithmetic.
  Moves,
  // It reads only the elements that it writes.
  Extracts,
  // Its second input indexes its first.
  TakesIndices,
  // It writes updates into a copy of its first input.
  Scatters,
  // It moves, picks or compares elements, so any type that holds them gives the same result.
  Picks,
  // Done in a wider integer and cast back, it overflows in the same way.
  Wraps,
  // It gives the order or the equality of two operands.
  Compares,
  // It is of the Reduce family, with `axes` and `keepdims`.
  Reduces,
  // It sums up windows or whole planes of each channel.
  Pools,
  // Matrix products are most of its work.
  MatrixProduct,
  // It is ONNX Runtime's own, and all its floats have one type, which may be float16.
  OneFloatType,
  // It may draw random numbers.
  Random,
  // It takes or gives quantized integers.
  Quantized,
  // It only converts to quantized integers, or from them.
  Quantizes,
  // The values of its inputs decide the size of its result.
  DataDependent,
  // Its CUDA kernel waits for a size to reach the host.
  ReadsBack,
  // The last digit of an input can change the whole result.
  Jumps,
  // Its steps depend on each other or on the data, so bytes and FLOPs do not bound its time.
  Serial,
  // Exporters write shape arithmetic with it.
  UsedOnShapes,
};

}  // namespace ortdiag
