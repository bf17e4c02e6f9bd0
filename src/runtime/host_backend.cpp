// Each node runs as a one-node session on ONNX Runtime's CPU provider.
#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>
#include "crash_notice.hpp"
#include "ort.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/graph/model.hpp"
#include "ortdiag/graph/single_node.hpp"
#include "ortdiag/runtime/libraries.hpp"

namespace ortdiag::runtime {
namespace {

Ort::Session open_session(const std::string& model) {
  Ort::SessionOptions options = session_options(ORT_DISABLE_ALL);
  options.SetIntraOpNumThreads(1);  // In a forked child, where each session has its own.
  options.DisableMemPattern().AddConfigEntry("session.use_env_allocators", "1");
  return {environment(), model.data(), model.size(), options};
}

// One arena serves the tensors and all the sessions, so memory is reused as it is in a plain
// session. Only a session hands that arena out.
Ort::Allocator& shared_arena() {
  static Ort::Allocator* const arena = [] {
    environment().CreateAndRegisterAllocator(host_memory(), nullptr);
    const TypedOperation any{{"", "Identity", 21}, {DType::Float}, {DType::Float}};
    return new Ort::Allocator(open_session(graph::single_node_model(any, false)), host_memory());
  }();
  return *arena;
}

class SessionCache {
 public:
  Ort::Session& get(const TypedOperation& operation) {
    const std::string model = graph::single_node_model(operation, false);
    auto found = sessions_.find(model);
    if (found == sessions_.end()) found = sessions_.emplace(model, open(operation)).first;
    return found->second;
  }

 private:
  static Ort::Session open(const TypedOperation& operation) try {
    return open_session(graph::single_node_model(operation, false));
  } catch (const Ort::Exception&) {
    return open_in_plainest_form(operation);
  }

  // The CPU lacks some kernels that CUDA has: for double and bfloat16, and for revisions from opset
  // 22 on, which mostly add types.
  static Ort::Session open_in_plainest_form(TypedOperation operation) try {
    constexpr int kPlainOpset = 21;
    if (graph::since_version(operation.domain, operation.type, kPlainOpset))
      operation.opset = std::min(operation.opset, kPlainOpset);
    return open_session(graph::single_node_model(operation, true));
  } catch (const Ort::Exception& refusal) {
    throw InputError(fmt::format(
        "neither ortdiag nor ONNX Runtime's CPU provider has a kernel for this {} ({}), so the "
        "model cannot be run here; profile it with ONNX Runtime's enable_profiling",
        operation.qualified_type(), plain_message(refusal.what())));
  }

  std::unordered_map<std::string, Ort::Session> sessions_;
};

class HostKernel : public backend::Kernel {
 public:
  HostKernel(TypedOperation operation, SessionCache& sessions)
      : op_(std::move(operation)), sessions_(sessions) {
    for (size_t i = 0; i < op_.inputs.size(); ++i) {
      if (!op_.has_input(i)) continue;
      input_slots_.push_back(i);
      names_.push_back(graph::input_name(i));
    }
    for (size_t i = 0; i < op_.outputs.size(); ++i) {
      if (!op_.has_output(i)) continue;
      output_slots_.push_back(i);
      names_.push_back(graph::output_name(i));
    }
    name_pointers_ = c_strings(names_);
  }

  void run(backend::Invocation& invocation) override {
    // Only for the first call, which is never timed.
    std::optional<CrashNotice> notice;
    if (!session_) notice.emplace(CrashNotice::Activity::Running);
    if (!session_) session_ = &sessions_.get(op_);
    std::vector<Ort::Value> inputs;
    inputs.reserve(input_slots_.size());
    for (const size_t slot : input_slots_) inputs.push_back(wrap(invocation.input(slot)));

    // Where the outputs' shapes are known from the last run, the session writes straight into them.
    std::string signature = shape_signature(invocation);
    const bool in_place =
        !output_shapes_.empty() && signature == signature_ && !op_.is(Trait::DataDependent);
    std::vector<Ort::Value> outputs(output_slots_.size());
    for (size_t i = 0; in_place && i < outputs.size(); ++i)
      outputs[i] = wrap(invocation.output(output_slots_[i], output_shapes_[i]));
    try {
      session_->Run(Ort::RunOptions(nullptr), name_pointers_.data(), inputs.data(), inputs.size(),
                    name_pointers_.data() + inputs.size(), outputs.data(), outputs.size());
    } catch (const Ort::Exception& error) {
      const std::string message = plain_message(error.what());
      const size_t cause = message.find(kCause);
      throw RunError(cause == std::string::npos ? message : message.substr(cause + kCause.size()));
    }
    if (in_place) return;

    signature_ = std::move(signature);
    output_shapes_.clear();
    for (size_t i = 0; i < outputs.size(); ++i) {
      const TensorView result = view_of(outputs[i]);
      const TensorView target =
          invocation.output(output_slots_[i], output_shapes_.emplace_back(to_shape(result.shape)));
      if (result.bytes() > 0) std::memcpy(target.data, result.data, result.bytes());
    }
  }

 private:
  static constexpr std::string_view kCause = "Status Message: ";

  // What the outputs' shapes can depend on: the inputs' shapes, and the values of small inputs.
  std::string shape_signature(const backend::Invocation& invocation) const {
    constexpr size_t kLargestShapeArgument = 1024;
    std::string signature;
    for (const size_t slot : input_slots_) {
      const TensorView input = invocation.input(slot);
      signature.append(1, static_cast<char>(input.rank()));
      if (input.rank() > 0)
        signature.append(reinterpret_cast<const char*>(input.shape.data()),
                         input.shape.size_bytes());
      if (input.bytes() > 0 && input.bytes() <= kLargestShapeArgument)
        signature.append(input.as<char>(), input.bytes());
    }
    return signature;
  }

  TypedOperation op_;
  SessionCache& sessions_;
  Ort::Session* session_ = nullptr;
  std::vector<size_t> input_slots_;
  std::vector<size_t> output_slots_;
  std::vector<std::string> names_;  // Inputs, then outputs.
  std::vector<const char*> name_pointers_;
  std::string signature_;
  std::vector<Shape> output_shapes_;
};

class HostBackend : public backend::Backend {
 public:
  void* allocate(size_t bytes) override {
    try {
      return arena_.Alloc(std::max<size_t>(bytes, 1));
    } catch (const std::exception&) {
      // The arena throws a type of ONNX Runtime's own, which no header declares.
      throw EnvironmentError("out of memory for a tensor of " + std::to_string(bytes) +
                             " bytes; use a smaller shape");
    }
  }
  void release(void* block) override { arena_.Free(block); }

  void copy(void* to, const void* from, size_t bytes, backend::Transfer /*transfer*/) override {
    if (bytes > 0) std::memmove(to, from, bytes);
  }

  std::unique_ptr<backend::Kernel> make_kernel(const TypedOperation& operation) override {
    return std::make_unique<HostKernel>(operation, sessions_);
  }

 private:
  Ort::Allocator& arena_ = shared_arena();
  SessionCache sessions_;
};

}  // namespace

std::unique_ptr<backend::Backend> make_host_backend() { return std::make_unique<HostBackend>(); }

}  // namespace ortdiag::runtime
