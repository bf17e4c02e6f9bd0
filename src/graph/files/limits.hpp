// docs/limits.md states these.
#pragma once
#include <cstdint>

namespace ortdiag::graph {

constexpr int64_t kMostNodes = 1'000'000;
constexpr int kDeepestNesting = 30;  // Protobuf, and so ONNX Runtime, reads no deeper.
constexpr int kDeepestCalls = 100;
constexpr int kHighestRank = 64;

}  // namespace ortdiag::graph
