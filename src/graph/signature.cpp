#include "ortdiag/graph/signature.hpp"

#include <onnx/defs/schema.h>

#include <algorithm>

#include "files/proto.hpp"

namespace ortdiag::graph {
namespace {

using Parameters = std::vector<onnx::OpSchema::FormalParameter>;

// The last may be variadic.
const onnx::OpSchema::FormalParameter& parameter(const Parameters& parameters, size_t index) {
  return parameters.at(std::min(index, parameters.size() - 1));
}

bool allows(const Parameters& parameters, const std::vector<DType>& given, int fewest, int most) {
  if (std::ssize(given) < fewest || std::ssize(given) > most) return false;
  for (size_t i = 0; i < given.size(); ++i) {
    const std::string type = "tensor(" + std::string(name(given[i])) + ")";
    const auto holds_it = [&](onnx::DataType allowed) {
      return allowed->find(type) != std::string::npos;
    };
    if (given[i] != DType::Undefined &&
        std::ranges::none_of(parameter(parameters, i).GetTypes(), holds_it))
      return false;
  }
  return true;
}

}  // namespace

int Signature::revision() const { return schema_->SinceVersion(); }

bool Signature::has_attribute(const std::string& name) const {
  return schema_->attributes().contains(name);
}

decltype(Operation::attributes) Signature::defaults() const {
  decltype(Operation::attributes) values;
  for (const auto& [name, attribute] : schema_->attributes()) {
    if (auto value = to_attribute(attribute.default_value)) values.emplace(name, std::move(*value));
  }
  return values;
}

bool Signature::accepts(const TypedOperation& operation) const {
  const auto is_known = [&](const auto& attribute) { return has_attribute(attribute.first); };
  const auto is_missing = [&](const auto& entry) {
    return entry.second.required && entry.second.type != onnx::AttributeProto::GRAPH &&
           !operation.has(entry.first);
  };
  return std::ranges::all_of(operation.attributes, is_known) &&
         std::ranges::none_of(schema_->attributes(), is_missing) &&
         allows(schema_->inputs(), operation.inputs, schema_->min_input(), schema_->max_input()) &&
         allows(schema_->outputs(), operation.outputs, schema_->min_output(),
                schema_->max_output());
}

TypedOperation Signature::with_type(TypedOperation operation, size_t input, DType dtype) const {
  const std::string& shared = parameter(schema_->inputs(), input).GetTypeStr();
  for (const auto& [parameters, types] : {std::pair(&schema_->inputs(), &operation.inputs),
                                          std::pair(&schema_->outputs(), &operation.outputs)}) {
    for (size_t i = 0; i < types->size(); ++i) {
      if ((*types)[i] != DType::Undefined && parameter(*parameters, i).GetTypeStr() == shared)
        (*types)[i] = dtype;
    }
  }
  return operation;
}

std::optional<Signature> find_signature(const Operation& op) {
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(op.type, op.opset, op.domain);
  return schema && !schema->Deprecated() ? std::optional(Signature(*schema)) : std::nullopt;
}

}  // namespace ortdiag::graph
