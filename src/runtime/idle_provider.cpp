#include "idle_provider.hpp"

#include "graph_view.hpp"
#include "ortdiag/backend/cuda_support.hpp"

namespace ortdiag::runtime {
namespace {

using placement::Fallback;
using placement::Reason;

// ONNX Runtime may rename the output of this operator, so its nodes are looked up by their input.
constexpr std::string_view kUpload = "MemcpyFromHost";

// Joins a kernel to its node in the saved graph, which may have no name.
std::string node_key(std::string op_type, const std::vector<std::string>& outputs) {
  for (const std::string& output : outputs) op_type.append(1, '\0').append(output);
  return op_type;
}

placement::Argument argument_from(Ort::ConstValueInfo value) {
  if (!value) return {};
  Ort::ConstValue initializer(nullptr);
  const bool small = value.GetInitializer(initializer).IsOK() && initializer &&
                     view_of(initializer).count() <= placement::kSmallInitializerElements;
  return {static_cast<const OrtValueInfo*>(value), value_type(value.TypeInfo()), small,
          value.IsRequiredGraphInput()};
}

placement::Candidate candidate_from(Ort::ConstNode node, const Operation& op) {
  placement::Candidate candidate{&op, node.GetSinceVersion()};
  for (const Ort::ConstValueInfo& input : node.GetInputs())
    candidate.inputs.push_back(argument_from(input));
  for (const Ort::ConstValueInfo& output : node.GetOutputs())
    candidate.outputs.push_back(argument_from(output));
  for (const OrtValueInfo* captured : node.GetImplicitInputs())
    candidate.captured.push_back(captured);
  return candidate;
}

// The row of the table that a kernel was made from, for a node that may have come from a fusion.
const placement::KernelDef* find_row(Ort::ConstKernelInfo info, const ArgumentTypes& types,
                                     const placement::Release& release) {
  const Operation op{info.GetOperatorDomain(), info.GetOperatorType()};
  placement::Candidate node{&op, info.GetOperatorSinceVersion()};
  const auto rows = release.cuda_kernels(op.domain, op.type);
  node.inputs = placement::arguments_of(types.inputs);
  node.outputs = placement::arguments_of(types.outputs);
  return placement::match_kernel(node, rows);
}

}  // namespace

void IdleProvider::claim_nodes(Ort::ConstGraph graph, OrtEpGraphSupportInfo* support) {
  placement::Partitioner partitioner(ort_release());
  for (const Ort::ConstNode& node : graph.GetNodes()) {
    Operation op{node.GetDomain(), node.GetOperatorType()};
    if (!ort_release().cuda_kernels(op.domain, op.type).empty()) read_attributes(node, op);
    const placement::Candidate candidate = candidate_from(node, op);

    // After function ops are expanded, partitioning repeats and earlier choices stand.
    if (!node.GetEpName().empty()) {
      partitioner.revisit(candidate);
    } else if (const std::optional<Fallback> fallback = partitioner.decide(candidate).fallback) {
      note(node, op, *fallback);
    } else {
      Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddSingleNode(support, node));
    }
  }
}

void IdleProvider::note(Ort::ConstNode node, const Operation& op, const Fallback& fallback) {
  by_node_name_.insert_or_assign(node.GetName(), fallback);
  if (fallback.reason != Reason::ShapeArithmetic) by_op_type_.insert_or_assign(op.type, fallback);
  for (const Ort::ConstValueInfo& output : node.GetOutputs()) {
    if (output) by_output_.insert_or_assign(node_key(op.type, {output.GetName()}), fallback);
  }
}

OrtKernelImpl* IdleProvider::make_kernel(Ort::ConstKernelInfo info) {
  std::vector<std::string> outputs(info.GetOutputCount());
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = info.GetOutputName(i);
  if (info.GetOperatorType() == kUpload) outputs = {info.GetInputName(0)};
  const ArgumentTypes types(info);
  kernels_.emplace(node_key(info.GetOperatorType(), outputs),
                   MadeKernel{types, find_row(info, types, ort_release())});
  if (OrtKernelImpl* control_flow = make_control_flow_kernel(info, &loop_helper_, &scan_helper_))
    return control_flow;
  return &idle_kernels_.emplace_back(OrtKernelImpl{ORT_API_VERSION, 0, kSucceed, kDoNothing});
}

// The buffer planner is quadratic in the buffers that it could reuse, and aliases leave it few.
bool IdleProvider::aliases_input(const Operation& op) const {
  return !op.is("If") && !op.is("Loop") && !op.is("Scan");
}

placement::PlacedNode IdleProvider::placement_of(const graph::Node& node) const {
  const auto kernel =
      kernels_.find(node_key(node.op.type, node.op.is(kUpload) ? node.inputs : node.outputs));
  if (kernel == kernels_.end()) return {reason_for(node)};
  return on_cuda(node, kernel->second.types, kernel->second.row);
}

const Fallback* IdleProvider::reason_for(const std::string& node_name) const {
  const auto found = by_node_name_.find(node_name);
  return found == by_node_name_.end() ? nullptr : &found->second;
}

placement::PlacedNode on_cuda(const graph::Node& node, const ArgumentTypes& types,
                              const placement::KernelDef* row) {
  const bool builtin =
      !types.has_non_tensor &&
      (node.has_subgraphs() || backend::cuda_supports({node.op, types.inputs, types.outputs}));
  return {.builtin_kernel = builtin, .carries_non_tensors = types.has_non_tensor, .kernel = row};
}

Fallback IdleProvider::reason_for(const graph::Node& node) const {
  if (node.op.is("Cast") && node.name.starts_with(placement::kInsertedCastPrefix))
    return placement::inserted_cast();
  if (!placement::is_known_operator(node.op) && by_node_name_.contains(node.name))
    return placement::custom_op(node.op);
  if (const Fallback* noted = reason_for(node.name)) return *noted;
  for (const std::string& output : node.outputs) {
    if (const auto found = by_output_.find(node_key(node.op.type, {output}));
        !output.empty() && found != by_output_.end())
      return found->second;
  }
  // A change of layout for the CPU renames a node and its outputs both.
  if (const auto found = by_op_type_.find(node.op.type); found != by_op_type_.end())
    return found->second;
  return {Reason::CpuOptimization,
          "made by ONNX Runtime's CPU optimizers from nodes that fell back"};
}

}  // namespace ortdiag::runtime
