// As in ONNX Runtime, cuDNN convolves and then adds the bias in a second pass over the result.
#include "ops/convolution.hpp"

#include <optional>

#include <algorithm>
#include "libraries/cudnn_tensor.hpp"
#include "libraries/scalars.hpp"
#include "ops/registry.hpp"
#include "ops/window.hpp"

namespace ortdiag::cuda {
namespace {

struct Prepared {
  ConvolutionProblem problem;
  std::map<bool, ConvolutionPlan> plans;  // By whether the tensors are aligned to 16 bytes.
  std::optional<ChannelDescriptors> bias;
};

bool is_channels_last(const Call& call) { return call.op.type == "NhwcConv"; }

Shape channels_first(const Call& call, Dims shape) {
  Shape turned = to_shape(shape);
  if (is_channels_last(call) && turned.size() > 2)
    std::rotate(turned.begin() + 1, turned.end() - 1, turned.end());
  return turned;
}

Prepared prepare(const Call& call, bool transposed) {
  Prepared prepared{convolution_problem(call, transposed)};
  const ConvolutionProblem& problem = prepared.problem;
  // With the channels last, each position is like a sample of its own.
  const int64_t channels = problem.output[1];
  const Shape biased = problem.channels_last
                           ? Shape{element_count(problem.output) / channels, channels, 1, 1}
                           : problem.output;
  if (call.input(2) && problem.input[0] > 0)
    prepared.bias.emplace(biased, problem.dtype, problem.dtype);
  return prepared;
}

template <bool Transposed>
void convolve(Call& call) {
  const TensorView x = call.input(0);
  const TensorView w = call.input(1);
  Prepared& prepared =
      call.plan(plan_key({x.shape, w.shape}), [&] { return prepare(call, Transposed); });
  Shape shape = prepared.problem.output;
  if (is_channels_last(call)) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  const TensorView y = call.output(0, shape);
  if (y.count() == 0) return;

  const ConvolutionPlan::Arguments arguments{x.data, w.data, y.data};
  const auto is_aligned = [](const void* data) {
    return reinterpret_cast<uintptr_t>(data) % 16 == 0;
  };
  const bool aligned = is_aligned(x.data) && is_aligned(w.data) && is_aligned(y.data);
  prepared.problem.alignment = aligned ? 16 : static_cast<int64_t>(x.element_bytes());
  prepared.plans.try_emplace(aligned, call.device, prepared.problem, arguments);
  prepared.plans.at(aligned).run(call.device, arguments);

  if (!prepared.bias) return;
  const Scalar one(x.dtype, 1);
  call.device.issued(
      "cudnnAddTensor",
      cudnnAddTensor(call.device.cudnn(), one.get(), prepared.bias->per_channel.get(),
                     call.input(2).data, one.get(), prepared.bias->data.get(), y.data));
}

}  // namespace

ConvolutionProblem convolution_problem(const Call& call, bool transposed) {
  const Shape data_shape = channels_first(call, call.input(0).shape);
  const Shape weight_shape = channels_first(call, call.input(1).shape);
  const TensorView x{call.input(0).dtype, data_shape};
  const TensorView w{call.input(1).dtype, weight_shape};
  const int64_t groups = call.op.integer("group", 1);
  call.require(x.rank() >= 3 && w.rank() == x.rank() && groups > 0 && w.shape[0] % groups == 0 &&
                   w.count() > 0 && x.shape[1] == (transposed ? w.shape[0] : w.shape[1] * groups),
               "a weight that matches the input's rank and channels");
  const int64_t channels = transposed ? w.shape[1] * groups : w.shape[0];
  call.require(!call.input(2) || call.input(2).count() == channels,
               "a bias for each output channel");

  const Window window = (transposed ? transposed_window : sliding_window)(call, x.shape.subspan(2),
                                                                          w.shape.subspan(2));
  return {x.dtype,
          transposed,
          to_shape(x.shape),
          to_shape(w.shape),
          window.output_shape(x.shape[0], channels),
          window.pads_before,
          window.pads_after,
          window.strides,
          window.dilations,
          is_channels_last(call)};
}

Registry convolution_ops() {
  return {{"Conv", convolve<false>},
          {"ConvTranspose", convolve<true>},
          {"com.microsoft.NhwcConv", convolve<false>}};
}

}  // namespace ortdiag::cuda
