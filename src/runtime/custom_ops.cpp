#include "custom_ops.hpp"

#include <set>

#include "ortdiag/placement/partitioner.hpp"

namespace ortdiag::runtime {
namespace {

template <auto kValue>
constexpr auto kAlways = [](auto... /*arguments*/) noexcept { return kValue; };

}  // namespace

CustomOps::StandIn::StandIn(std::string op_type)
    : OrtCustomOp{ORT_API_VERSION}, type(std::move(op_type)) {
  GetName = [](const OrtCustomOp* self) { return static_cast<const StandIn*>(self)->type.c_str(); };
  GetExecutionProviderType = kAlways<static_cast<const char*>(nullptr)>;
  GetInputTypeCount = GetOutputTypeCount = kAlways<size_t{1}>;
  GetInputType = GetOutputType = kAlways<ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED>;
  GetInputCharacteristic = GetOutputCharacteristic = kAlways<INPUT_OUTPUT_VARIADIC>;
  GetInputMemoryType = kAlways<OrtMemTypeDefault>;
  GetVariadicInputMinArity = GetVariadicOutputMinArity = kAlways<0>;
  GetVariadicInputHomogeneity = GetVariadicOutputHomogeneity = kAlways<0>;
  CreateKernel = kAlways<static_cast<void*>(nullptr)>;
  KernelCompute = [](void* /*kernel*/, OrtKernelContext* /*context*/) {};
  KernelDestroy = [](void* /*kernel*/) {};
}

CustomOps::CustomOps(const graph::Graph& graph) {
  std::set<std::string> seen;
  for (const graph::Node& node : graph.nodes()) {
    if (!seen.insert(node.op.qualified_type()).second || placement::is_known_operator(node.op))
      continue;
    types_.insert(node.op.qualified_type());
    domains_.try_emplace(node.op.domain, node.op.domain.c_str());
    domains_.at(node.op.domain).Add(&ops_.emplace_back(node.op.type));
  }
}

void CustomOps::add_to(Ort::SessionOptions& options) const {
  for (const auto& [name, domain] : domains_) options.Add(domain);
}

}  // namespace ortdiag::runtime
