// Operators whose result follows from each element's position.
#include <algorithm>
#include <array>

#include "kernels/indexer.cuh"
#include "kernels/launch.cuh"
#include "kernels/movement.hpp"
#include "ops/registry.hpp"

namespace ortdiag::cuda {
namespace {

template <class T>
struct Ramp {
  T* out;
  T start;
  T step;
  __device__ void operator()(int64_t i) const { out[i] = start + static_cast<T>(i) * step; }
};

template <class T>
struct Triangle {
  T* out;
  const T* in;
  Divisor rows;
  Divisor columns;
  int64_t diagonal;
  bool upper;
  __device__ void operator()(int64_t i) const {
    const Quotient column = columns.divide(i);
    const int64_t above = column.rest - rows.divide(column.whole).rest;
    out[i] = (upper ? above >= diagonal : above <= diagonal) ? in[i] : T{};
  }
};

void constant_of_shape(Call& call) {
  constexpr uint64_t kZero = 0;
  const Shape shape = integers(call.input(0));
  call.require(std::ranges::all_of(shape, [](int64_t dim) { return dim >= 0; }),
               "a shape with no negative size");
  const auto* value = call.op.find<Tensor>("value");
  fill(call.device, call.output(0, shape), value ? value->view().data : &kZero);
}

void range(Call& call) {
  for (const size_t i : {0, 1, 2}) call.require(call.input(i).count() == 1, "three scalars");
  Types<float, double, int32_t, int64_t>::dispatch(call.op.inputs[0], [&]<class T>() {
    const auto scalar = [&](size_t i) { return *call.input(i).as<T>(); };
    const auto real = [&](size_t i) { return static_cast<double>(scalar(i)); };
    const double steps = std::ceil((real(1) - real(0)) / real(2));
    call.require(std::abs(steps) < 0x1p56, "a step other than 0");
    const int64_t count = std::max<int64_t>(static_cast<int64_t>(steps), 0);
    for_each(call.device, count,
             Ramp<T>{call.output(0, std::array{count}).as<T>(), scalar(0), scalar(2)});
  });
}

void trilu(Call& call) {
  const TensorView x = call.input(0);
  call.require(x.rank() >= 2 && call.input(1).count() == 1, "a matrix and one diagonal");
  const TensorView y = call.output(0, x.shape);
  const int64_t diagonal = call.input(1) ? integers(call.input(1))[0] : 0;
  dispatch_size(x.element_bytes(), [&]<class T>() {
    for_each(call.device, x.count(),
             Triangle<T>{y.as<T>(), x.as<T>(), Divisor(x.shape[x.rank() - 2]),
                         Divisor(x.shape.back()), diagonal, call.op.integer("upper", 1) != 0});
  });
}

}  // namespace

Registry generator_ops() {
  return {{"ConstantOfShape", constant_of_shape}, {"Range", range}, {"Trilu", trilu}};
}

}  // namespace ortdiag::cuda
