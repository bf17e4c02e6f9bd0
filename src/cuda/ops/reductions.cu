#include <algorithm>

#include "kernels/indexer.cuh"
#include "kernels/launch.cuh"
#include "kernels/movement.hpp"
#include "kernels/reduce.hpp"
#include "kernels/rows.cuh"
#include "ops/registry.hpp"

namespace ortdiag::cuda {
namespace {

using Term = Reduction::Term;
using Combine = Reduction::Combine;
using Finish = Reduction::Finish;

Shape reduced_shape(const Call& call, Dims shape, const std::vector<bool>& reduced) {
  const bool keep = call.op.integer("keepdims", 1) != 0;
  Shape result;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!reduced[axis] || keep) result.push_back(reduced[axis] ? 1 : shape[axis]);
  }
  return result;
}

void reduce_axes(Call& call, Reduction reduction) {
  TensorView x = call.input(0);
  const Shape axes = call.listed("axes", 1);
  std::vector<bool> reduced(x.rank(), axes.empty() && call.op.integer("noop_with_empty_axes") == 0);
  for (const int64_t axis : axes) reduced[resolve_axis(axis, x.rank())] = true;
  const TensorView y = call.output(0, reduced_shape(call, x.shape, reduced));

  // Kept axes before and after one run of reduced ones; any other pattern is transposed into that.
  Shape sizes{1, 1, 1};
  size_t part = 0;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (x.shape[axis] == 1) continue;
    if (reduced[axis] != (part % 2 == 1)) ++part;
    sizes[reduced[axis] ? 1 : (part == 0 ? 0 : 2)] *= x.shape[axis];
  }
  if (part > 2) {
    Shape order;
    for (const bool goes_last : {false, true}) {
      for (size_t axis = 0; axis < x.rank(); ++axis) {
        if (reduced[axis] == goes_last) order.push_back(static_cast<int64_t>(axis));
      }
    }
    sizes = {sizes[0] * sizes[2], sizes[1], 1};
    const TensorView gathered = call.scratch(x.dtype, sizes);
    transpose(call.device, gathered, x, order);
    x = gathered;
  }
  reduce(call, y, x, AxisSplit(sizes, 1), reduction);
}

template <Term term, Combine combine, Finish finish = Finish::Itself>
void reduce_op(Call& call) {
  reduce_axes(call, {term, combine, finish});
}

// A team searches a contiguous row, and one thread any other. The first extreme wins.
template <class T>
struct FindExtreme {
  using W = Wide<T>;
  int64_t* out;
  const T* in;
  int64_t length;
  Divisor inner;
  W sign;

  struct Best {
    W value;
    int64_t where;
  };

  __device__ Best search(int64_t result, int64_t first, int64_t step) const {
    const Quotient at = inner.divide(result);
    const T* data = in + at.whole * length * inner.value() + at.rest;
    Best best{sign * widen(data[0]), 0};
    for (int64_t k = first; k < length; k += step) {
      if (const W value = sign * widen(data[k * inner.value()]); value > best.value) best = {value, k};
    }
    return best;
  }

  __device__ void operator()(int64_t result) const { out[result] = search(result, 0, 1).where; }

  template <int Width>
  __device__ void run(int64_t row) const {
    const Best own = search(row, threadIdx.x, blockDim.x);
    const W overall = team_reduce(own.value, Larger{});
    const int64_t where = team_reduce(own.value < overall ? length : own.where, Smaller{});
    if (threadIdx.x == 0) out[row] = where;
  }
};

template <int Sign>
void arg_extreme(Call& call) {
  const TensorView x = call.input(0);
  const size_t axis = call.axis(0, x.rank());
  std::vector<bool> reduced(x.rank());
  reduced[axis] = true;
  const TensorView y = call.output(0, reduced_shape(call, x.shape, reduced));
  const AxisSplit split(x.shape, axis);
  call.require(split.length > 0 || y.count() == 0, "an axis that is not empty");
  Floats::dispatch(x.dtype, [&]<class T>() {
    const FindExtreme<T> find{y.as<int64_t>(), x.as<T>(), split.length, Divisor(split.inner), Sign};
    if (split.inner == 1 && split.length >= kWarp) {
      for_each_row<T>(call.device, y.count(), split.length, false, find);
    } else {
      for_each(call.device, y.count(), find);
    }
  });
}

}  // namespace

Registry reduction_ops() {
  return {
      {"ArgMax", arg_extreme<1>},
      {"ArgMin", arg_extreme<-1>},
      {"ReduceL1", reduce_op<Term::Magnitude, Combine::Add>},
      {"ReduceL2", reduce_op<Term::Square, Combine::Add, Finish::Root>},
      {"ReduceLogSum", reduce_op<Term::Itself, Combine::Add, Finish::Log>},
      {"ReduceLogSumExp", reduce_op<Term::Itself, Combine::LogAddExp>},
      {"ReduceMax", reduce_op<Term::Itself, Combine::Max>},
      {"ReduceMean", reduce_op<Term::Itself, Combine::Add, Finish::Mean>},
      {"ReduceMin", reduce_op<Term::Itself, Combine::Min>},
      {"ReduceProd", reduce_op<Term::Itself, Combine::Multiply>},
      {"ReduceSum", reduce_op<Term::Itself, Combine::Add>},
      {"ReduceSumSquare", reduce_op<Term::Square, Combine::Add>},
  };
}

}  // namespace ortdiag::cuda
