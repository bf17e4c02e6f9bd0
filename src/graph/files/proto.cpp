#include "proto.hpp"

#include <algorithm>
#include <cstring>

namespace ortdiag::graph {
namespace {

// Each number of a typed field holds `bytes_each` bytes of the tensor in its low end.
template <class Field>
std::vector<std::byte> packed(const Field& numbers, size_t bytes_each) {
  std::vector<std::byte> data(numbers.size() * bytes_each);
  for (int i = 0; i < numbers.size(); ++i)
    std::memcpy(&data[i * bytes_each], &numbers[i], bytes_each);
  return data;
}

std::vector<std::byte> data_of(const onnx::TensorProto& proto, size_t element_bytes) {
  if (proto.has_raw_data()) {
    const auto bytes = std::as_bytes(std::span(proto.raw_data()));
    return {bytes.begin(), bytes.end()};
  }
  if (proto.float_data_size() > 0) return packed(proto.float_data(), sizeof(float));
  if (proto.double_data_size() > 0) return packed(proto.double_data(), sizeof(double));
  if (proto.int64_data_size() > 0) return packed(proto.int64_data(), sizeof(int64_t));
  if (proto.uint64_data_size() > 0)
    return packed(proto.uint64_data(), std::min(element_bytes, sizeof(uint64_t)));
  return packed(proto.int32_data(), std::min(element_bytes, sizeof(int32_t)));
}

struct WriteAttribute {
  onnx::AttributeProto& proto;

  void operator()(int64_t value) const {
    proto.set_type(onnx::AttributeProto::INT);
    proto.set_i(value);
  }
  void operator()(float value) const {
    proto.set_type(onnx::AttributeProto::FLOAT);
    proto.set_f(value);
  }
  void operator()(const std::string& value) const {
    proto.set_type(onnx::AttributeProto::STRING);
    proto.set_s(value);
  }
  void operator()(const std::vector<int64_t>& values) const {
    proto.set_type(onnx::AttributeProto::INTS);
    proto.mutable_ints()->Assign(values.begin(), values.end());
  }
  void operator()(const std::vector<float>& values) const {
    proto.set_type(onnx::AttributeProto::FLOATS);
    proto.mutable_floats()->Assign(values.begin(), values.end());
  }
  void operator()(const std::vector<std::string>& values) const {
    proto.set_type(onnx::AttributeProto::STRINGS);
    proto.mutable_strings()->Assign(values.begin(), values.end());
  }
  void operator()(const Tensor& value) const {
    proto.set_type(onnx::AttributeProto::TENSOR);
    *proto.mutable_t() = to_proto(value);
  }
};

}  // namespace

std::optional<Tensor> to_tensor(const onnx::TensorProto& proto) {
  Tensor tensor{dtype_from_onnx(proto.data_type()), {proto.dims().begin(), proto.dims().end()}, {}};
  if (bits(tensor.dtype) == 0 || proto.data_location() == onnx::TensorProto::EXTERNAL)
    return std::nullopt;
  tensor.data = data_of(proto, storage_bytes(tensor.dtype, 1));
  if (tensor.data.size() != tensor.view().bytes()) return std::nullopt;
  return tensor;
}

std::optional<Attribute> to_attribute(const onnx::AttributeProto& proto) {
  switch (proto.type()) {
    case onnx::AttributeProto::INT: return proto.i();
    case onnx::AttributeProto::FLOAT: return proto.f();
    case onnx::AttributeProto::STRING: return proto.s();
    case onnx::AttributeProto::INTS:
      return std::vector<int64_t>(proto.ints().begin(), proto.ints().end());
    case onnx::AttributeProto::FLOATS:
      return std::vector<float>(proto.floats().begin(), proto.floats().end());
    case onnx::AttributeProto::STRINGS:
      return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
    case onnx::AttributeProto::TENSOR: return to_tensor(proto.t());
    default: return std::nullopt;
  }
}

onnx::TensorProto to_proto(const Tensor& tensor) {
  onnx::TensorProto proto;
  proto.set_data_type(static_cast<int>(tensor.dtype));
  proto.mutable_dims()->Assign(tensor.shape.begin(), tensor.shape.end());
  proto.set_raw_data(tensor.data.data(), tensor.data.size());
  return proto;
}

onnx::NodeProto to_proto(const Node& node) {
  onnx::NodeProto proto;
  proto.set_op_type(node.op.type);
  if (!node.op.domain.empty()) proto.set_domain(node.op.domain);
  proto.mutable_input()->Assign(node.inputs.begin(), node.inputs.end());
  proto.mutable_output()->Assign(node.outputs.begin(), node.outputs.end());
  for (const auto& [name, value] : node.op.attributes)
    *proto.add_attribute() = to_proto(name, value);
  return proto;
}

onnx::AttributeProto to_proto(const std::string& name, const Attribute& attribute) {
  onnx::AttributeProto proto;
  proto.set_name(name);
  std::visit(WriteAttribute{proto}, attribute);
  return proto;
}

std::optional<ExternalData> find_external_data(const onnx::TensorProto& tensor) {
  if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return std::nullopt;
  ExternalData data;
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == "location") data.location = entry.value();
    if (entry.key() == "offset") data.offset = std::strtoull(entry.value().c_str(), nullptr, 10);
  }
  return data;
}

void refer_to(onnx::TensorProto& tensor, const ExternalData& data, size_t length) {
  tensor.set_data_location(onnx::TensorProto::EXTERNAL);
  tensor.clear_external_data();
  for (const auto& [key, value] : {std::pair{"location", data.location},
                                   {"offset", std::to_string(data.offset)},
                                   {"length", std::to_string(length)}}) {
    auto* entry = tensor.add_external_data();
    entry->set_key(key);
    entry->set_value(value);
  }
}

bool is_constant_node(const onnx::NodeProto& node) {
  return node.op_type() == "Constant" && (node.domain().empty() || node.domain() == "ai.onnx") &&
         node.output_size() == 1 && node.attribute_size() == 1 &&
         !node.attribute(0).has_sparse_tensor();
}

std::string first_output(const onnx::NodeProto& node) {
  const auto found = std::ranges::find_if_not(node.output(), &std::string::empty);
  return found == node.output().end() ? node.op_type() : *found;
}

}  // namespace ortdiag::graph
