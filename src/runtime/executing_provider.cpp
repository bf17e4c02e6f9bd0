#include "executing_provider.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstring>

#include "node_range.hpp"
#include "ortdiag/backend/views.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/runtime/libraries.hpp"

namespace ortdiag::runtime {
namespace {

using backend::ActivityKind;
using backend::Transfer;
using timeline::StepKind;

// Runs `body`, and has any error of ours name the node.
template <class Body>
void blame(const graph::Node& node, Body body) {
  const auto named = [&](const std::exception& error) {
    return fmt::format("{} node '{}': {}", node.op.type, graph::user_name(node.name), error.what());
  };
  try {
    body();
  } catch (const RunError& error) {
    throw RunError(named(error));
  } catch (const InputError& error) {
    throw InputError(named(error));
  } catch (const EnvironmentError& error) {
    throw EnvironmentError(named(error));
  }
}

std::string label_for(const graph::Node& node) {
  return fmt::format(
      "{} ({})",
      graph::user_name(placement::is_memcpy(node.op) ? placement::copied_tensor(node) : node.name),
      node.op.type);
}

// Scan's helper transposes outside any node, into a tensor that already exists.
class FixedInvocation : public backend::Invocation {
 public:
  FixedInvocation(const TensorView& in, const TensorView& out) : in_(in), out_(out) {}
  TensorView input(size_t index) const override { return index == 0 ? in_ : TensorView{}; }
  TensorView output(size_t /*index*/, Dims /*shape*/) override { return out_; }

 private:
  TensorView in_;
  TensorView out_;
};

}  // namespace

std::optional<graph::NodeId> node_id(std::string_view session_node_name) {
  if (!session_node_name.starts_with(kNodeNamePrefix)) return std::nullopt;
  const std::string_view digits = session_node_name.substr(kNodeNamePrefix.size());
  graph::NodeId id = 0;
  std::from_chars(digits.begin(), digits.end(), id);
  return id;
}

std::string runnable_model(const placement::Placement& placement) {
  // A plugin kernel cannot make a sequence, so those stay on the host and their Memcpy nodes go.
  const auto is_dropped = [&](graph::NodeId id) {
    return placement.nodes[id].carries_non_tensors &&
           placement::is_memcpy(placement.graph().node(id).op);
  };
  graph::Model::Edits edits{[&](graph::NodeId id) {
    return is_dropped(id) ? "" : fmt::format("{}{}", kNodeNamePrefix, id);
  }};
  for (graph::NodeId id = 0; id < placement.nodes.size(); ++id) {
    if (!is_dropped(id)) continue;
    const graph::Node& node = placement.graph().node(id);
    for (const std::string& side : {node.inputs[0], node.outputs[0]})
      edits.renamed_tensors[side] = placement::copied_tensor(node);
  }
  return placement.model.serialize(edits);
}

struct ExecutingProvider::NodeKernel : OrtKernelImpl {
  NodeKernel(ExecutingProvider& owner, std::optional<graph::NodeId> node, TypedOperation operation)
      : OrtKernelImpl{ORT_API_VERSION, 0, compute, kDoNothing},
        provider(owner),
        id(node),
        op(std::move(operation)) {}

  static OrtStatus* compute(OrtKernelImpl* self, OrtKernelContext* context) noexcept {
    auto& kernel = *static_cast<NodeKernel*>(self);
    return kernel.provider.guard([&] {
      const NodeRange range(kernel.label);
      kernel.invocation.bind(context);
      if (kernel.is_memcpy) {
        kernel.provider.run_memcpy(kernel);
      } else {
        kernel.provider.run_node(kernel);
      }
    });
  }

  ExecutingProvider& provider;
  std::optional<graph::NodeId> id;  // Empty for a Memcpy that only our own detours need.
  TypedOperation op;
  std::string label = id ? label_for(provider.placement_.graph().node(*id)) : op.type;
  bool is_memcpy = placement::is_memcpy(op);
  OrtInvocation invocation{op, provider.backend_};
  std::unique_ptr<backend::Kernel> on_backend;
  std::unique_ptr<backend::Kernel> on_host;
};

// What ONNX Runtime's Loop and Scan leave to the provider.
struct ExecutingProvider::Helpers : OrtLoopKernelHelper, OrtScanKernelHelper {
  Helpers(ExecutingProvider& owner, std::optional<graph::NodeId> node)
      : OrtLoopKernelHelper{ORT_API_VERSION, kDoNothing, stack_iterations},
        OrtScanKernelHelper{ORT_API_VERSION, kDoNothing, transpose},
        provider(owner),
        id(node) {}

  template <class Body>
  OrtStatus* step(Body body) noexcept {
    return provider.guard(
        [&] { provider.recorder_.step(StepKind::CudaNode, id, ActivityKind::DeviceCopy, body); });
  }

  static OrtStatus* stack_iterations(OrtLoopKernelHelper* self, void* /*stream*/,
                                     const OrtValue* const* parts, size_t count, void* whole,
                                     size_t whole_bytes) noexcept {
    auto& helpers = *static_cast<Helpers*>(self);
    return helpers.step([&] {
      for (size_t i = 0; i < count; ++i) {
        const TensorView part = view_of(parts[i]);
        if (part.bytes() * count != whole_bytes)
          throw RunError("a Loop's output changes shape from one iteration to the next");
        helpers.provider.backend_.copy(
            static_cast<char*>(whole) + i * part.bytes(), part.data, part.bytes(),
            on_device(parts[i]) ? Transfer::WithinDevice : Transfer::Upload);
      }
    });
  }

  static OrtStatus* transpose(OrtScanKernelHelper* self, const size_t* order, size_t rank,
                              const OrtValue* in, OrtSyncStream* /*stream*/,
                              OrtValue* out) noexcept {
    auto& helpers = *static_cast<Helpers*>(self);
    return helpers.step([&] {
      FixedInvocation invocation(view_of(in), view_of(out));
      const DType dtype = view_of(in).dtype;
      const TypedOperation op{
          {"", "Transpose", 21, {{"perm", Shape(order, order + rank)}}}, {dtype}, {dtype}};
      const std::unique_ptr<backend::Kernel> kernel = helpers.provider.backend_.make_kernel(op);
      if (!kernel)
        throw InputError(
            fmt::format("a Scan over {} cannot run on the GPU; use --device cpu", name(dtype)));
      kernel->run(invocation);
    });
  }

  ExecutingProvider& provider;
  std::optional<graph::NodeId> id;
};

ExecutingProvider::ExecutingProvider(const placement::Placement& placement,
                                     backend::Backend& backend)
    : Provider(*placement.release),
      placement_(placement),
      backend_(backend),
      host_(make_host_backend()),
      recorder_(backend) {}

ExecutingProvider::~ExecutingProvider() = default;

void ExecutingProvider::claim_nodes(Ort::ConstGraph graph, OrtEpGraphSupportInfo* support) {
  for (const Ort::ConstNode& node : graph.GetNodes()) {
    const std::optional<graph::NodeId> id = node_id(node.GetName());
    if (id && node.GetEpName().empty() && placement_.nodes[*id].on_cuda() &&
        !placement_.nodes[*id].carries_non_tensors) {
      Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddSingleNode(support, node));
    }
  }
}

OrtKernelImpl* ExecutingProvider::make_kernel(Ort::ConstKernelInfo info) {
  const std::optional<graph::NodeId> id = node_id(info.GetNodeName());
  if (id && placement_.graph().node(*id).has_subgraphs()) {
    Helpers* helpers = helpers_.emplace_back(std::make_unique<Helpers>(*this, id)).get();
    if (OrtKernelImpl* control_flow = make_control_flow_kernel(info, helpers, helpers))
      return control_flow;
  }
  const ArgumentTypes types(info);
  const Operation op = id ? placement_.graph().node(*id).op : Operation{"", info.GetOperatorType()};
  NodeKernel& kernel = *kernels_.emplace_back(
      std::make_unique<NodeKernel>(*this, id, TypedOperation{op, types.inputs, types.outputs}));
  if (kernel.is_memcpy) return &kernel;
  kernel.on_backend = backend::make_metadata_kernel(kernel.op, backend_);
  if (!kernel.on_backend) kernel.on_backend = backend_.make_kernel(kernel.op);
  return &kernel;
}

bool ExecutingProvider::aliases_input(const Operation& op) const { return op.is(Trait::View); }

void ExecutingProvider::run_on_host(NodeKernel& kernel, StagedInvocation& staged) {
  if (!kernel.on_host) kernel.on_host = host_->make_kernel(kernel.op);
  kernel.on_host->run(staged);
}

void ExecutingProvider::run_node(NodeKernel& kernel) {
  if (!kernel.id) throw std::logic_error("a kernel was made for a node outside the placed graph");
  const graph::Node& node = placement_.graph().node(*kernel.id);
  blame(node, [&] {
    if (!kernel.on_backend) {
      recorder_.step(StepKind::Detour, kernel.id, ActivityKind::Wait, [&] {
        StagedInvocation staged(kernel.op, kernel.invocation, backend_);
        run_on_host(kernel, staged);
        staged.upload_outputs();
      });
      return;
    }
    recorder_.step(StepKind::CudaNode, kernel.id, ActivityKind::Kernel,
                   [&] { kernel.on_backend->run(kernel.invocation); });
    if (!checking_ || divergence_) return;
    StagedInvocation staged(kernel.op, kernel.invocation, backend_);
    run_on_host(kernel, staged);
    if (const std::optional<double> error = staged.unexplained_error())
      divergence_ = {*kernel.id, *error};
  });
  recorder_.note_node(node, kernel.invocation);
}

void ExecutingProvider::run_memcpy(NodeKernel& kernel) {
  const TensorView from = kernel.invocation.input(0);
  const TensorView to = kernel.invocation.output(0, from.shape);
  const StepKind kind = kernel.id ? StepKind::Copy : StepKind::Detour;
  const bool uploads = kernel.op.is("MemcpyFromHost");
  void* pinned = uploads || from.bytes() == 0 ? nullptr : backend_.staging(from.bytes());
  if (!pinned)
    return copy(kind, kernel.id, from, to, uploads ? Transfer::Upload : Transfer::Download);

  // The CUDA provider's CPU nodes read pinned memory in place. A plugin's cannot, and the second
  // copy is not the user's.
  constexpr size_t kNoticeableBytes = 64 << 10;
  const bool is_noticeable = from.bytes() >= kNoticeableBytes;
  const auto unpin = [&] { std::memcpy(to.data, pinned, from.bytes()); };
  recorder_.step(kind, kernel.id, ActivityKind::Download, [&] {
    backend_.copy(pinned, from.data, from.bytes(), Transfer::Download);
    if (!is_noticeable) unpin();
  });
  recorder_.note_copy(from, to, false);
  if (is_noticeable) recorder_.step(StepKind::Detour, std::nullopt, ActivityKind::Wait, unpin);
}

void ExecutingProvider::copy(StepKind kind, std::optional<graph::NodeId> node,
                             const TensorView& from, const TensorView& to, Transfer transfer) {
  const bool upload = transfer == Transfer::Upload;
  recorder_.step(kind, node, upload ? ActivityKind::Upload : ActivityKind::Download,
                 [&] { backend_.copy(to.data, from.data, from.bytes(), transfer); });
  recorder_.note_copy(from, to, upload);
}

void ExecutingProvider::transfer(const OrtValue* from, OrtValue* to, bool has_stream) {
  const TensorView source = view_of(from);
  const TensorView target = view_of(to);
  if (source.bytes() == 0) return;
  if (on_device(from) != on_device(to)) {
    copy(StepKind::Copy, std::nullopt, source, target,
         on_device(to) ? Transfer::Upload : Transfer::Download);
  } else if (!on_device(from)) {
    host_->copy(target.data, source.data, source.bytes(), Transfer::WithinDevice);
  } else if (source.data != target.data) {
    recorder_.step(StepKind::CudaNode, std::nullopt, ActivityKind::DeviceCopy, [&] {
      backend_.copy(target.data, source.data, source.bytes(), Transfer::WithinDevice);
    });
  }
  // ONNX Runtime's own blocking upload waits for the stream too.
  if (!has_stream && on_device(to) && !on_device(from)) wait();
}

void ExecutingProvider::wait() {
  recorder_.step(StepKind::Wait, std::nullopt, ActivityKind::Wait, [&] { backend_.synchronize(); });
}

}  // namespace ortdiag::runtime
