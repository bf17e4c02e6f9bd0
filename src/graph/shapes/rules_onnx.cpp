#include <onnx/checker.h>
#include <onnx/shape_inference/implementation.h>

#include <deque>

#include "../files/proto.hpp"
#include "rules.hpp"

namespace ortdiag::graph {
namespace {

// An expression crosses into ONNX as a dim_param that holds its index in `symbols`.
onnx::TypeProto to_type(const Inferred& value, Exprs& symbols) {
  onnx::TypeProto type;
  onnx::TypeProto* held =
      value.is_optional ? type.mutable_optional_type()->mutable_elem_type() : &type;
  if (value.kind == ValueKind::Sequence) held = held->mutable_sequence_type()->mutable_elem_type();
  held->mutable_tensor_type()->set_elem_type(static_cast<int>(value.dtype));
  if (!value.shape) return type;
  onnx::TensorShapeProto& shape = *held->mutable_tensor_type()->mutable_shape();
  for (const Expr& length : *value.shape) {
    if (const auto fixed = length.constant()) {
      shape.add_dim()->set_dim_value(*fixed);
      continue;
    }
    const auto index = std::ranges::find(symbols, length) - symbols.begin();
    if (index == std::ssize(symbols)) symbols.push_back(length);
    shape.add_dim()->set_dim_param(std::to_string(index));
  }
  return type;
}

Inferred from_type(const onnx::TypeProto& type, const Exprs& symbols) {
  const Value value = value_from_type(type);
  Inferred inferred{
      type.value_case() == onnx::TypeProto::VALUE_NOT_SET ? ValueKind::Tensor : value.kind,
      value.dtype, value.is_optional};
  if (!value.shape) return inferred;
  Exprs& shape = inferred.shape.emplace();
  for (const Dim& dim : *value.shape) {
    shape.push_back(dim.length ? *dim.length
                               : (dim.symbol.empty() ? Expr::unknown()
                                                     : item(symbols, std::stoul(dim.symbol))));
  }
  return inferred;
}

}  // namespace

void infer_with_onnx(Inference& inference) {
  for (Inferred& output : inference.outputs) output = {};
  const Operation& op = inference.op;
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(op.type, op.opset, op.domain);
  if (!schema || !schema->has_type_and_shape_inference_function() || inference.node.has_subgraphs())
    return;

  onnx::NodeProto node = to_proto(inference.node);
  // The inference functions index their arguments unchecked.
  try {
    schema->Verify(node);
  } catch (const onnx::checker::ValidationError&) {
    throw NotInferable();
  }
  Exprs symbols;
  std::deque<onnx::TypeProto> types;
  std::deque<onnx::TensorProto> tensors;
  std::unordered_map<std::string, onnx::TypeProto*> type_by_name;
  std::unordered_map<std::string, const onnx::TensorProto*> tensor_by_name;
  for (size_t i = 0; i < inference.inputs.size(); ++i) {
    if (!inference.has(i)) continue;
    type_by_name[inference.node.inputs[i]] = &types.emplace_back(to_type(inference.in(i), symbols));
    if (const auto value = inference.in(i).value())
      tensor_by_name[inference.node.inputs[i]] = &tensors.emplace_back(to_proto(*value));
  }
  const onnx::ShapeInferenceOptions options;
  const std::unordered_map<std::string, const onnx::SparseTensorProto*> no_sparse;
  onnx::shape_inference::InferenceContextImpl context(node, type_by_name, tensor_by_name, no_sparse,
                                                      options);
  const auto take = [&](bool with_shapes) {
    for (size_t i = 0; i < inference.outputs.size(); ++i) {
      inference.out(i) = from_type(*context.getOutputType(i), symbols);
      if (!with_shapes) inference.out(i).shape.reset();
    }
  };
  bool has_shapes = true;
  try {
    schema->GetTypeAndShapeInferenceFunction()(context);
  } catch (const std::exception&) {
    // ONNX throws errors of many kinds at a node that is not valid. It sets the types first.
    has_shapes = false;
  }
  take(has_shapes);
}

}  // namespace ortdiag::graph
