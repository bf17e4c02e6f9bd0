// The entry point of the CUDA module, libortdiag_cu12.so or libortdiag_cu13.so.
#include <fmt/format.h>

#include "ops/registry.hpp"
#include "ortdiag/backend/cuda_module.hpp"
#include "ortdiag/backend/cuda_support.hpp"
#include "tracing/tracer.hpp"

namespace ortdiag::cuda {
namespace {

Registry all_ops() {
  Registry all;
  for (const auto family : {arg_extreme_ops,
                            attention_ops,
                            batch_norm_ops,
                            binary_ops,
                            block_quantized_ops,
                            cast_ops,
                            convolution_ops,
                            embedding_ops,
                            fused_convolution_ops,
                            gather_ops,
                            generator_ops,
                            grid_sample_ops,
                            group_norm_ops,
                            grouped_attention_ops,
                            layer_norm_ops,
                            layout_ops,
                            matmul_ops,
                            pad_ops,
                            pooling_ops,
                            reduction_ops,
                            resize_ops,
                            softmax_ops,
                            sort_and_scan_ops,
                            unary_ops}) {
    all.merge(family());
  }
  return all;
}

class NodeKernel : public backend::Kernel {
 public:
  NodeKernel(TypedOperation operation, void (*implementation)(Call&), Device& device)
      : operation_(std::move(operation)), implementation_(implementation), device_(device) {}

  void run(backend::Invocation& invocation) override {
    Call call(operation_, invocation, device_, plans_);
    implementation_(call);
  }

 private:
  TypedOperation operation_;
  void (*implementation_)(Call&);
  Device& device_;
  PlanCache plans_;
};

class Gpu : public backend::CudaBackend {
 public:
  explicit Gpu(const backend::CudaOptions& options) : device_(options) {}

  std::string device_name() const override { return device_.name(); }
  size_t memory_bytes() const override { return device_.memory_bytes(); }

  std::string library_versions() const override {
    int cuda = 0;
    check(cudaRuntimeGetVersion(&cuda), "cudaRuntimeGetVersion");
    const size_t cudnn = cudnnGetVersion();
    return fmt::format("CUDA {}.{}, cuDNN {}.{}.{}", cuda / 1000, cuda % 1000 / 10, cudnn / 10000,
                       cudnn % 10000 / 100, cudnn % 100);
  }

  void* allocate(size_t bytes) override { return device_.arena().allocate(bytes); }
  void release(void* block) override { device_.arena().release(block); }
  uint64_t system_allocations() const override { return device_.arena().system_allocations(); }

  void copy(void* to, const void* from, size_t bytes, backend::Transfer transfer) override {
    device_.copy(to, from, bytes, transfer);
  }
  void* staging(size_t bytes) override { return device_.pinned(bytes); }
  void synchronize() override { device_.synchronize(); }

  std::unique_ptr<backend::Kernel> make_kernel(const TypedOperation& operation) override {
    if (!backend::cuda_supports(operation)) return nullptr;
    return std::make_unique<NodeKernel>(operation, ops_.at(operation.qualified_type()), device_);
  }

  backend::Routines take_routines() override { return device_.take_routines(); }

  void start_trace() override {
    tracer_.reset();  // One that a failed run left behind still holds CUPTI.
    tracer_ = start_tracer(device_);
  }
  void enter(uint64_t region, backend::ActivityKind expected) override {
    if (tracer_) tracer_->enter(region, expected);
  }
  void leave() override {
    if (tracer_) tracer_->leave();
  }
  backend::Trace stop_trace() override {
    const std::unique_ptr<Tracer> tracer = std::move(tracer_);
    device_.synchronize();
    return tracer->finish();
  }

 private:
  Registry ops_ = all_ops();
  Device device_;
  std::unique_ptr<Tracer> tracer_;
};

}  // namespace
}  // namespace ortdiag::cuda

extern "C" [[gnu::visibility("default")]] ortdiag::backend::CudaBackend* ortdiag_open_cuda_backend(
    const ortdiag::backend::CudaOptions& options) {
  return new ortdiag::cuda::Gpu(options);
}
