// Resize and Pad as table look-ups: the host works out where each output coordinate reads, once for
// each shape.
#pragma once
#include <array>
#include <vector>

#include "call.hpp"

namespace ortdiag::cuda {

// Output coordinate i along an axis is the sum over t < taps of weights[i * taps + t] *
// in[sources[i * taps + t]].
struct AxisTable {
  // As a coordinate's first source: the output takes the fill value.
  static constexpr int32_t kOutside = -1;

  int taps = 1;
  std::vector<int32_t> sources;
  std::vector<float> weights;  // May be empty if there is one tap.

  static AxisTable identity(int64_t length);
  int64_t length() const { return std::ssize(sources) / taps; }
};

// One table for each axis of a tensor, uploaded.
class Resampler {
 public:
  Resampler(Call& call, Dims in_shape, const std::vector<AxisTable>& tables);

  Dims out_shape() const { return out_shape_; }
  // `fill` is one element in host memory, or null for zero.
  void run(Call& call, const TensorView& out, const TensorView& in, const void* fill) const;

  struct DeviceTable {
    int64_t in_length = 1;
    int64_t out_length = 1;
    int taps = 1;
    bool fills = false;
    Buffer sources;  // Tap by tap, so that neighbouring threads read neighbouring entries.
    Buffer weights;
  };
  // One launch, over a tensor seen as [outer, depth, height, width].
  struct Pass {
    int64_t outer = 1;
    std::array<DeviceTable, 3> axes;
  };

 private:
  Shape out_shape_;
  std::vector<Pass> passes_;
};

}  // namespace ortdiag::cuda
