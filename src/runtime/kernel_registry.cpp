#include <algorithm>

#include "provider.hpp"

namespace ortdiag::runtime {
namespace {

// Empty if the constraint allows a sequence or an optional, which the plugin API cannot state.
std::vector<const OrtDataType*> tensor_types(const placement::TypeConstraint& constraint) {
  std::vector<const OrtDataType*> types;
  if (!constraint.types.has_only_tensors()) return types;
  for (const DType dtype : constraint.types.elements(placement::Container::Tensor)) {
    const OrtDataType* type = nullptr;
    // An older library does not know the newest types, and cannot load a model that uses them.
    if (Ort::Status(Ort::GetEpApi().GetTensorDataType(to_ort_type(dtype), &type)).IsOK()) {
      types.push_back(type);
    }
  }
  return types;
}

OrtStatus* create_kernel(void* state, const OrtKernelInfo* info, OrtKernelImpl** made) noexcept {
  auto& provider = *static_cast<Provider*>(state);
  return provider.guard([&] { *made = provider.make_kernel(Ort::ConstKernelInfo(info)); });
}

}  // namespace

Ort::KernelRegistry make_kernel_registry(Provider& provider) {
  Ort::KernelRegistry registry;
  for (const placement::KernelDef& kernel : provider.ort_release().cuda_kernels()) {
    Ort::KernelDefBuilder builder;
    builder.SetOperatorType(kernel.op_type.c_str())
        .SetDomain(kernel.domain.c_str())
        .SetSinceVersion(kernel.first_version, kernel.last_version)
        .SetExecutionProvider(kProviderName);
    for (const size_t input : kernel.host_inputs)
      builder.SetInputMemType(input, OrtMemTypeCPUInput);
    for (const size_t output : kernel.host_outputs)
      builder.SetOutputMemType(output, OrtMemTypeCPUOutput);
    if (provider.aliases_input({kernel.domain, kernel.op_type})) builder.AddInputOutputAlias(0, 0);
    for (const placement::TypeConstraint& constraint : kernel.constraints) {
      if (const auto types = tensor_types(constraint); !types.empty())
        builder.AddTypeConstraint(constraint.name.c_str(), types);
    }
    Ort::ThrowOnError(registry.AddKernel(builder.Build(), create_kernel, &provider).release());
  }
  return registry;
}

DType tensor_type(const Ort::ConstTypeInfo& type) {
  if (type.GetONNXType() != ONNX_TYPE_TENSOR) return DType::Undefined;
  return from_ort_type(type.GetTensorTypeAndShapeInfo().GetElementType());
}

ArgumentTypes::ArgumentTypes(Ort::ConstKernelInfo info) {
  const auto noted = [&](const Ort::TypeInfo& type) {
    const DType dtype = tensor_type(type.GetConst());
    has_non_tensor = has_non_tensor || dtype == DType::Undefined;
    return dtype;
  };
  for (size_t i = 0; i < info.GetInputCount(); ++i) {
    inputs.push_back(info.GetInputName(i).empty() ? DType::Undefined
                                                  : noted(info.GetInputTypeInfo(i)));
  }
  for (size_t i = 0; i < info.GetOutputCount(); ++i) {
    outputs.push_back(info.GetOutputName(i).empty() ? DType::Undefined
                                                    : noted(info.GetOutputTypeInfo(i)));
  }
}

ArgumentTypes::ArgumentTypes(const graph::Graph& graph, const graph::Node& node) {
  const auto noted = [&](const std::string& name) {
    const graph::Value* value = graph.value(name);
    const bool is_tensor = value && value->kind == graph::ValueKind::Tensor && !value->is_optional;
    has_non_tensor = has_non_tensor || (!name.empty() && !is_tensor);
    return is_tensor ? value->dtype : DType::Undefined;
  };
  std::ranges::transform(node.inputs, std::back_inserter(inputs), noted);
  std::ranges::transform(node.outputs, std::back_inserter(outputs), noted);
}

OrtKernelImpl* make_control_flow_kernel(Ort::ConstKernelInfo info, OrtLoopKernelHelper* loop,
                                        OrtScanKernelHelper* scan) {
  const std::string type = info.GetOperatorType();
  OrtKernelImpl* kernel = nullptr;
  if (type == "If") Ort::ThrowOnError(Ort::GetEpApi().CreateIfKernel(info, &kernel));
  if (type == "Loop") Ort::ThrowOnError(Ort::GetEpApi().CreateLoopKernel(info, loop, &kernel));
  if (type == "Scan") Ort::ThrowOnError(Ort::GetEpApi().CreateScanKernel(info, scan, &kernel));
  return kernel;
}

}  // namespace ortdiag::runtime
