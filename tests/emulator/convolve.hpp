#pragma once
#include "cudnn_tensors.hpp"

namespace emulator {

struct Operand {
  Volume volume;
  void* data = nullptr;
};

// y = x * w forwards; backwards, the gradient of that with respect to x.
inline void convolve(const Operand& x, const Operand& w, const Operand& y, const Sliding& window,
                     bool backwards) {
  std::vector<double> xs =
      backwards ? std::vector<double>(x.volume.extent()) : x.volume.read(x.data);
  std::vector<double> ys =
      backwards ? y.volume.read(y.data) : std::vector<double>(y.volume.extent());
  const std::vector<double> ws = w.volume.read(w.data);
  const int64_t members = w.volume.dims[1];
  const int64_t filters = w.volume.dims[0];
  const int64_t filters_per_group = filters / (x.volume.dims[1] / members);
  for (int64_t i = 0; i < y.volume.positions() * w.volume.positions(); ++i) {
    const auto position = y.volume.coordinates(i / w.volume.positions());
    const auto tap = w.volume.coordinates(i % w.volume.positions());
    const auto source = window.source(position, tap);
    if (!x.volume.contains(source)) continue;
    for (int64_t j = 0; j < y.volume.dims[0] * filters; ++j) {
      double& out = ys[y.volume.offset(j / filters, j % filters, position)];
      double* in =
          &xs[x.volume.offset(j / filters, j % filters / filters_per_group * members, source)];
      const double* weight = &ws[w.volume.offset(j % filters, 0, tap)];
      for (int64_t c = 0; c < members; ++c) {
        double& value = in[c * x.volume.strides[1]];
        const double factor = weight[c * w.volume.strides[1]];
        if (backwards) {
          value += out * factor;
        } else {
          out += value * factor;
        }
      }
    }
  }
  write(backwards ? x.data : y.data, backwards ? xs : ys, x.volume.type);
}

}  // namespace emulator
