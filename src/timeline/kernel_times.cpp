// How long a node's kernels take on a described card. docs/estimates.md gives the source of each
// constant.
#include <algorithm>

#include "ortdiag/timeline/estimate.hpp"

namespace ortdiag::timeline {
namespace {

using placement::KernelUse;
using placement::SlowKernel;
using Times = std::vector<double>;

// Microseconds from one kernel to the next, if it does nothing.
constexpr double kEmptyKernel = 1.5;
constexpr double kRecurrentStep = 5;
// What good kernels reach of the datasheet's rates.
constexpr double kMemoryEfficiency = 0.85;
constexpr double kMathEfficiency = 0.75;
constexpr double kDepthwiseEfficiency = 0.7;
// A thread moves one element at a time, so half the bytes take more than half the time.
constexpr double kHalfPrecisionPenalty = 1.25;
// A product is shared out in tiles of its result.
constexpr double kTileElements = 64 * 64;
// On tensor cores, starting and storing a tile takes as long as this many steps along the inner
// axis.
constexpr double kTileOverheadSteps = 128;
// The float32 operations that a fused kernel spends on each attention score.
constexpr double kOperationsPerScore = 100;

double elements_of(const Shaped& tensor) {
  return static_cast<double>(element_count(tensor.shape));
}
double size_of(const Shaped& tensor) { return elements_of(tensor) * bits(tensor.dtype) / 8; }
double streaming_time(const Gpu& gpu, double bytes) {
  return bytes / (gpu.memory_gbps * kMemoryEfficiency * 1e3);
}
double math_time(const Gpu& gpu, double flops, double tflops) {
  return flops / (tflops * gpu.sustained * kMathEfficiency * 1e6);
}

bool is_product(const Operation& op) {
  return op.is(Trait::Convolution) || op.is(Trait::MatrixProduct);
}

// Zero if the card has none for that type.
double tensor_core_tflops(const Gpu& gpu, DType dtype) {
  if (dtype == DType::Double) return 0;
  return bits(dtype) < 32 ? gpu.fp16_tflops : gpu.tf32_tflops;
}

double plain_tflops(const Gpu& gpu, DType dtype) {
  return dtype == DType::Double ? gpu.fp32_tflops / gpu.fp64_slowdown : gpu.fp32_tflops;
}

class NodeTimer {
 public:
  NodeTimer(const Gpu& gpu, const Operation& op, const StepSize& size, const KernelUse& use)
      : gpu_(gpu),
        op_(op),
        size_(size),
        use_(use),
        in_(size.first_input),
        out_(size.first_output) {}

  // The first is the kernel that does the node's work.
  Times times() const {
    if (op_.is(Trait::Convolution)) return convolution();
    if (op_.is(Trait::Attention)) return attention();
    if (op_.is(Trait::Recurrent) && !in_.shape.empty())
      return {
          std::max(product(size_.work, false), kRecurrentStep * static_cast<double>(in_.shape[0]))};
    if (op_.is(Trait::MatrixProduct)) return matrix_product();
    if (op_.is(Trait::View)) return {streaming_time(gpu_, 2 * size_of(out_))};

    const double math = math_time(gpu_, size_.work.flops, plain_tflops(gpu_, in_.dtype));
    Times times{std::max({math, pass(size_.work.bytes), slow_kernel()})};
    if (use_.path == "softmax-inner-axis") times.insert(times.end(), 2, pass_over(out_));
    if (use_.path == "expand-same-size" || use_.path == "instance-norm-batch")
      times.push_back(pass_over(out_));
    return times;
  }

 private:
  double pass(double bytes) const {
    return streaming_time(gpu_, bytes) * (bits(out_.dtype) == 16 ? kHalfPrecisionPenalty : 1);
  }
  double pass_over(const Shaped& tensor) const { return pass(2 * size_of(tensor)); }
  bool has_tensor_cores() const { return tensor_core_tflops(gpu_, in_.dtype) > 0; }

  double product_math(double flops, double depth, bool on_tensor_cores) const {
    if (!on_tensor_cores) return math_time(gpu_, flops, plain_tflops(gpu_, in_.dtype));
    return math_time(gpu_, flops, tensor_core_tflops(gpu_, in_.dtype)) *
           (1 + kTileOverheadSteps / std::max(depth, 1.0));
  }

  // With few tiles some multiprocessors idle, until the library splits the inner axis too.
  double product(const graph::Work& work, bool on_tensor_cores) const {
    constexpr double kLeastOccupancy = 0.2;
    const double results = std::max(elements_of(out_), 1.0);
    const double tiles = results / kTileElements;
    const double occupancy = std::max(tiles / (tiles + gpu_.multiprocessors / 4), kLeastOccupancy);
    const double math = product_math(work.flops, work.flops / 2 / results, on_tensor_cores);
    return std::max(math / occupancy, streaming_time(gpu_, work.bytes));
  }

  Times convolution() const {
    const int64_t groups = op_.integer("group", 1);
    const bool is_depthwise = groups > 1 && in_.shape.size() > 1 && groups == in_.shape[1];
    const bool on_tensor_cores = has_tensor_cores() && !is_depthwise;
    graph::Work work = size_.work;
    if (is_depthwise) work.bytes /= kDepthwiseEfficiency;
    Times times{product(work, on_tensor_cores)};
    if (use_.path == "convolution-bias") times.push_back(pass_over(out_));
    // Tensor cores want channels last, so cuDNN converts the input, the weights and the result. A
    // window of one element is a plain matrix product, and needs none of that.
    const double channels = in_.shape.size() > 1 ? static_cast<double>(in_.shape[1]) : 1;
    const bool is_pointwise = work.flops <= 2 * elements_of(out_) * channels /
                                                static_cast<double>(std::max<int64_t>(groups, 1));
    if (on_tensor_cores && !is_pointwise && op_.domain.empty()) {
      const double weights = std::max(work.bytes - size_of(in_) - size_of(out_), 0.0);
      times.insert(times.end(), {pass_over(in_), pass(2 * weights), pass_over(out_)});
    }
    return times;
  }

  Times matrix_product() const {
    Times times{product(size_.work, has_tensor_cores())};
    const double unpacked = static_cast<double>(op_.integer("K")) *
                            static_cast<double>(op_.integer("N")) * bits(out_.dtype) / 8;
    // The weights are written out in full and read again, or in one kernel take as long as if they
    // were not packed.
    if (use_.path == "matmul-packed-rows" || use_.path == "matmul-bnb4")
      times.push_back(pass(2 * unpacked));
    if (use_.path == "matmul-bnb4-row") times[0] = std::max(times[0], pass(unpacked));
    if (op_.is("Einsum")) times.insert(times.end(), {pass_over(in_), pass_over(out_)});
    return times;
  }

  double head_size() const {
    constexpr double kUsual = 64;
    const int64_t heads = op_.integer("num_heads", op_.integer("q_num_heads"));
    if (out_.shape.size() == 4) return static_cast<double>(out_.shape.back());
    return heads > 0 && out_.shape.size() == 3
               ? static_cast<double>(out_.shape.back()) / static_cast<double>(heads)
               : kUsual;
  }

  Times attention() const {
    const bool projects = op_.type == "Attention" && !op_.domain.empty() && !in_.shape.empty();
    const double projection =
        projects ? 6 * elements_of(out_) * static_cast<double>(in_.shape.back()) : 0;
    const double flops = std::max(size_.work.flops - projection, 0.0);
    const double scores = flops / 4 / std::max(head_size(), 1.0);
    double core = product_math(flops, head_size(), has_tensor_cores()) +
                  scores * kOperationsPerScore / (gpu_.fp32_tflops * gpu_.sustained * 1e6);
    // The fused kernels need tensor cores. Without them the scores are written, normalized and
    // read.
    const bool appends = projects && op_.integer("unidirectional") != 0;
    if (!has_tensor_cores() || appends)
      core += streaming_time(gpu_, 4 * scores * bits(out_.dtype) / 8);
    if (!projects) {
      Times times{std::max(core, streaming_time(gpu_, size_.work.bytes))};
      if (use_.effort.launches > 1) times.push_back(2 * pass_over(out_));
      return times;
    }
    // The projection's result is three times the node's, and is reordered by heads.
    const double projecting =
        3 * product({projection / 3, size_.work.bytes / 3}, has_tensor_cores());
    return {core, projecting, 3 * pass_over(out_)};
  }

  // Zero for any other.
  double slow_kernel() const {
    // Against a pass over the same bytes, as users reported them. Resize's is for float16, and its
    // divisions take as long in any type.
    constexpr double kNearestResizeSlowdown = 68;
    constexpr double kCudnnReductionSlowdown = 12;
    // One element in the loop of one thread, in microseconds.
    constexpr double kSerialStep = 0.02;
    constexpr double kOperationsPerLoad = 8;
    constexpr double kOneBlockGbps = 10;
    constexpr double kShortestUncachedRow = 16'384;
    const auto length = static_cast<double>(use_.serial_length);
    switch (use_.slow) {
      case SlowKernel::NearestResize:
        return kNearestResizeSlowdown *
               streaming_time(gpu_, 2 * (elements_of(in_) + elements_of(out_)));
      case SlowKernel::CudnnReduction:
        return kCudnnReductionSlowdown * streaming_time(gpu_, size_.work.bytes);
      case SlowKernel::CumSum:
        return std::max(
            length * kSerialStep,
            math_time(gpu_, elements_of(out_) * length / 2 * kOperationsPerLoad, gpu_.fp32_tflops));
      case SlowKernel::ScatterSlices: return length * kSerialStep + pass(size_.work.bytes);
      case SlowKernel::FewRows: {
        // A block reads its row twice and writes it once.
        const double blocks = std::clamp(elements_of(in_) / std::max(length, 1.0), 1.0,
                                         std::max(gpu_.multiprocessors, 1.0));
        return length < kShortestUncachedRow
                   ? 0
                   : std::max(3 * size_of(in_) / (blocks * kOneBlockGbps * 1e3),
                              streaming_time(gpu_, 3 * size_of(in_)));
      }
      default: return 0;
    }
  }

  const Gpu& gpu_;
  const Operation& op_;
  const StepSize& size_;
  const KernelUse& use_;
  const Shaped& in_;
  const Shaped& out_;
};

}  // namespace

double roofline_time(const Gpu& gpu, const Operation& op, DType dtype, const graph::Work& work) {
  const double tflops =
      std::max(plain_tflops(gpu, dtype), is_product(op) ? tensor_core_tflops(gpu, dtype) : 0);
  return std::max(math_time(gpu, work.flops, tflops), streaming_time(gpu, work.bytes));
}

std::vector<double> kernel_times(const Gpu& gpu, const Operation& op, const StepSize& size,
                                 const KernelUse& use) {
  // Past this many, the launches that are left count as one long kernel.
  constexpr int64_t kMostListed = 16;
  if (use.effort.launches == 0) return {};
  Times times =
      size.is_known && !op.is(Trait::ControlFlow) ? NodeTimer(gpu, op, size, use).times() : Times();
  const int64_t listed = std::max(std::ssize(times), std::min(use.effort.launches, kMostListed));
  times.resize(listed);
  for (double& time : times) time += kEmptyKernel;
  times.back() +=
      kEmptyKernel * static_cast<double>(std::max<int64_t>(use.effort.launches - listed, 0));
  return times;
}

}  // namespace ortdiag::timeline
