#include "ortdiag/runtime/place.hpp"

#include <deque>
#include <unordered_map>

#include "ortdiag/backend/cuda_support.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"
#include "provider.hpp"

namespace ortdiag::runtime {
namespace {

using placement::Fallback;
using placement::Reason;

// Joins a kernel to its node in the saved graph, which may have no name.
std::string node_key(std::string op_type, const std::vector<std::string>& outputs) {
  for (const std::string& output : outputs) op_type.append(1, '\0').append(output);
  return op_type;
}

template <class T>
std::vector<T> list_of(Ort::ConstOpAttr attribute) {
  std::vector<T> values;
  Ort::ThrowOnError(attribute.GetValueArray(values).release());
  return values;
}

template <class T>
T value_of(Ort::ConstOpAttr attribute) {
  T value{};
  Ort::ThrowOnError(attribute.GetValue(value).release());
  return value;
}

void read_attributes(Ort::ConstNode node, Operation& op) {
  for (const Ort::ConstOpAttr& attribute : node.GetAttributes()) {
    const auto set = [&](Attribute value) { op.attributes.emplace(attribute.GetName(), std::move(value)); };
    switch (attribute.GetType()) {
      case ORT_OP_ATTR_INT: set(value_of<int64_t>(attribute)); break;
      case ORT_OP_ATTR_FLOAT: set(value_of<float>(attribute)); break;
      case ORT_OP_ATTR_STRING: set(value_of<std::string>(attribute)); break;
      case ORT_OP_ATTR_INTS: set(list_of<int64_t>(attribute)); break;
      case ORT_OP_ATTR_FLOATS: set(list_of<float>(attribute)); break;
      case ORT_OP_ATTR_STRINGS: set(list_of<std::string>(attribute)); break;
      default: break;
    }
  }
}

placement::Argument describe_argument(Ort::ConstValueInfo value, bool kernel_keeps_on_host) {
  if (!value) return {};
  const Ort::ConstTypeInfo type = value.TypeInfo();
  Ort::ConstValue initializer(nullptr);
  const bool small = value.GetInitializer(initializer).IsOK() && initializer &&
                     view_of(initializer).count() <= placement::kSmallInitializerElements;
  return {value.GetName(), type ? tensor_type(type) : DType::Undefined, small, value.IsRequiredGraphInput(),
          kernel_keeps_on_host};
}

placement::Candidate describe_node(Ort::ConstNode node, Ort::ConstKernelDef kernel) {
  placement::Candidate candidate{.op = {node.GetDomain(), node.GetOperatorType(), node.GetSinceVersion()},
                                 .has_kernel = kernel != nullptr};
  if (kernel) read_attributes(node, candidate.op);
  for (const Ort::ConstValueInfo& input : node.GetInputs()) {
    candidate.inputs.push_back(
        describe_argument(input, kernel && kernel.GetInputMemType(candidate.inputs.size()) != OrtMemTypeDefault));
  }
  for (const Ort::ConstValueInfo& output : node.GetOutputs()) {
    candidate.outputs.push_back(
        {.name = output ? output.GetName() : "",
         .kernel_keeps_on_host = kernel && kernel.GetOutputMemType(candidate.outputs.size()) != OrtMemTypeDefault});
  }
  for (const Ort::ConstValueInfo& captured : node.GetImplicitInputs()) candidate.captured.push_back(captured.GetName());
  return candidate;
}

// Claims what the CUDA provider would, and notes its reasons. Its kernels are never run.
class IdleProvider : public Provider {
 public:
  void claim_nodes(Ort::ConstGraph graph, OrtEpGraphSupportInfo* support) override {
    placement::Partitioner partitioner;
    for (const Ort::ConstNode& node : graph.GetNodes()) {
      // After function ops are expanded, partitioning repeats and earlier choices stand.
      const std::string owner = node.GetEpName();
      const OrtKernelDef* kernel = nullptr;
      if (owner.empty() || owner == kProviderName)
        Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_LookUpKernel(support, node, &kernel));
      placement::Candidate candidate = describe_node(node, Ort::ConstKernelDef(kernel));
      candidate.claimed_earlier = owner == kProviderName;

      const std::optional<Fallback> fallback = partitioner.decide(candidate);
      if (!owner.empty()) continue;
      if (!fallback) {
        Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddSingleNode(support, node));
        continue;
      }
      by_node_name_.insert_or_assign(node.GetName(), *fallback);
      if (fallback->reason != Reason::ShapeArithmetic) by_op_type_.insert_or_assign(candidate.op.type, *fallback);
      for (const placement::Argument& output : candidate.outputs)
        by_output_.insert_or_assign(node_key(candidate.op.type, {output.name}), *fallback);
    }
  }

  OrtKernelImpl* make_kernel(Ort::ConstKernelInfo info) override {
    std::vector<std::string> outputs(info.GetOutputCount());
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = info.GetOutputName(i);
    kernels_.emplace(node_key(info.GetOperatorType(), outputs), info);
    if (OrtKernelImpl* control_flow = make_control_flow_kernel(info, &loop_helper_, &scan_helper_)) return control_flow;
    return &idle_kernels_.emplace_back(OrtKernelImpl{ORT_API_VERSION, 0, kSucceed, kDoNothing});
  }

  // The buffer planner is quadratic in the buffers that it could reuse, and aliases leave it few.
  bool aliases_input(const Operation& op) const override { return !op.is("If") && !op.is("Loop") && !op.is("Scan"); }
  void* allocate(size_t /*bytes*/) override { return &never_touched_; }
  void release(void* /*block*/) override {}
  void transfer(const OrtValue* /*from*/, OrtValue* /*to*/, bool /*has_stream*/) override {}
  void wait() override {}

  placement::PlacedNode describe(const graph::Node& node) const {
    const auto kernel = kernels_.find(node_key(node.op.type, node.outputs));
    if (kernel == kernels_.end()) return {reason_for(node)};
    const ArgumentTypes& types = kernel->second;
    const bool builtin = !types.has_non_tensor &&
                         (node.has_subgraphs() || backend::cuda_supports({node.op, types.inputs, types.outputs}));
    return {std::nullopt, builtin, types.has_non_tensor};
  }

 private:
  Fallback reason_for(const graph::Node& node) const {
    if (node.op.is("Cast") && node.name.starts_with("InsertedPrecisionFreeCast_")) {
      return {Reason::InsertedCast, "added so that a float16 node can run on the CPU in float32"};
    }
    if (const auto found = by_node_name_.find(node.name); found != by_node_name_.end()) return found->second;
    for (const std::string& output : node.outputs) {
      if (const auto found = by_output_.find(node_key(node.op.type, {output}));
          !output.empty() && found != by_output_.end())
        return found->second;
    }
    // A change of layout for the CPU renames a node and its outputs both.
    if (const auto found = by_op_type_.find(node.op.type); found != by_op_type_.end()) return found->second;
    return {Reason::CpuOptimization, "made by ONNX Runtime's CPU optimizers from nodes that fell back"};
  }

  std::unordered_map<std::string, Fallback> by_node_name_;
  std::unordered_map<std::string, Fallback> by_output_;
  std::unordered_map<std::string, Fallback> by_op_type_;
  std::unordered_map<std::string, ArgumentTypes> kernels_;
  std::deque<OrtKernelImpl> idle_kernels_;
  OrtLoopKernelHelper loop_helper_{ORT_API_VERSION, kDoNothing, kSucceed};
  OrtScanKernelHelper scan_helper_{ORT_API_VERSION, kDoNothing, kSucceed};
  alignas(256) char never_touched_ = 0;
};

GraphOptimizationLevel to_ort(placement::Level level) {
  if (level == placement::Level::None) return ORT_DISABLE_ALL;
  return level == placement::Level::Basic ? ORT_ENABLE_BASIC : ORT_ENABLE_ALL;
}

}  // namespace

placement::Placement place(const graph::Model& model, placement::Level level, const placement::Release& release) {
  const TemporaryFolder folder;
  const std::filesystem::path saved = folder.path() / "placed.onnx";
  IdleProvider provider;
  try {
    Ort::SessionOptions options = session_options(to_ort(level), model.folder());
    options.SetOptimizedModelFilePath(saved.c_str()).AddConfigEntry("session.disable_prepacking", "1");
    provider.open_session(model.serialize(), options);
  } catch (const Ort::Exception& refusal) {
    const std::string cause = graph::user_name(plain_message(refusal));
    const bool is_custom = cause.find("is not a registered function/op") != std::string::npos;
    throw InputError("ONNX Runtime cannot load the model: " + cause +
                     (is_custom ? "; ortdiag does not load custom operators, so profile the model without that one"
                                : "; it would refuse it on a GPU too, so mend the model first"));
  }

  placement::Placement placement{graph::Model::load_optimized(saved, model), {}, &release};
  for (const graph::Node& node : placement.graph().nodes()) {
    placement::PlacedNode placed = provider.describe(node);
    if (!placement::is_memcpy(node.op))
      placed.origins = placement::trace_origins(model.graph(), placement.graph(), placement.nodes.size());
    placement.nodes.push_back(std::move(placed));
  }
  return placement;
}

}  // namespace ortdiag::runtime
