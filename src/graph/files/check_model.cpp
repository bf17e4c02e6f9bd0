#include <fmt/format.h>
#include <onnx/defs/schema.h>

#include <algorithm>
#include <map>

#include "loading.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/graph/model.hpp"
#include "proto.hpp"
#include "walk.hpp"

namespace ortdiag::graph {
namespace {

using Opsets = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;

[[noreturn]] void refuse(const std::string& fault) {
  throw InputError(fault + "; the model is damaged, so export it again");
}

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

// Returns the standard domain's. Where that is not named, ONNX Runtime takes the newest.
int check_opsets(const Opsets& opsets) {
  int standard = newest_opset();
  for (const auto& opset : opsets) {
    const auto& ranges = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
    const auto range = ranges.find(is_standard(opset.domain()) ? "" : opset.domain());
    if (range == ranges.end()) continue;
    const auto [oldest, newest] = range->second;
    if (opset.version() < 1 || opset.version() > newest) {
      throw InputError(
          fmt::format("the model asks for opset {} of {}, and only 1 to {} are known; export it "
                      "for one of those",
                      opset.version(), opset.domain().empty() ? "ONNX" : opset.domain(), newest));
    }
    if (is_standard(opset.domain())) standard = static_cast<int>(opset.version());
  }
  return standard;
}

void check_rank(int rank, const std::string& name) {
  if (rank <= kHighestRank) return;
  throw InputError(
      fmt::format("tensor '{}' has rank {}, and the limit is {}; export it with fewer axes", name,
                  rank, kHighestRank));
}

void check_declared_rank(const onnx::TypeProto& type, const std::string& name) {
  if (type.has_sequence_type()) check_declared_rank(type.sequence_type().elem_type(), name);
  if (type.has_optional_type()) check_declared_rank(type.optional_type().elem_type(), name);
  check_rank(type.tensor_type().shape().dim_size(), name);
}

// Returns the number of elements.
int64_t check_dims(const google::protobuf::RepeatedField<int64_t>& dims,
                   const onnx::TensorProto& tensor, const onnx::NodeProto* holder) {
  check_rank(dims.size(), tensor.name());
  const Shape shape(dims.begin(), dims.end());
  const auto fault = [&](const char* what) {
    return fmt::format("{} has the shape {}, {}", tensor_label(tensor, holder), format_shape(shape),
                       what);
  };
  if (std::ranges::any_of(shape, [](int64_t dim) { return dim < 0; }))
    refuse(fault("with a negative dimension"));
  try {
    return element_count(shape);
  } catch (const InputError&) {
    refuse(fault("whose size overflows"));
  }
}

// The entries of the typed field that ONNX keeps such elements in: how many it has, and how many
// `count` elements take.
std::pair<int64_t, int64_t> typed_entries(const onnx::TensorProto& tensor, DType dtype,
                                          int64_t count) {
  switch (dtype) {
    case DType::Float: return {tensor.float_data_size(), count};
    case DType::Complex64: return {tensor.float_data_size(), 2 * count};
    case DType::Double: return {tensor.double_data_size(), count};
    case DType::Complex128: return {tensor.double_data_size(), 2 * count};
    case DType::Int64: return {tensor.int64_data_size(), count};
    case DType::Uint32:
    case DType::Uint64: return {tensor.uint64_data_size(), count};
    case DType::String: return {tensor.string_data_size(), count};
    default:
      return {tensor.int32_data_size(), bits(dtype) < 8 ? storage_bytes(dtype, count) : count};
  }
}

void check_tensor(const onnx::TensorProto& tensor, const onnx::NodeProto* holder) {
  const DType dtype = dtype_from_onnx(tensor.data_type());
  if (dtype == DType::Undefined)
    refuse(fmt::format("{} has the unknown element type {}", tensor_label(tensor, holder),
                       tensor.data_type()));
  const int64_t count = check_dims(tensor.dims(), tensor, holder);
  const bool is_external = tensor.data_location() == onnx::TensorProto::EXTERNAL;
  if (is_external && dtype != DType::String) return;
  const bool is_raw = tensor.has_raw_data() && dtype != DType::String;
  const auto [held, needed] =
      is_raw ? std::pair<int64_t, int64_t>(tensor.raw_data().size(), storage_bytes(dtype, count))
             : typed_entries(tensor, dtype, count);
  if (held == needed && !is_external) return;
  refuse(fmt::format("{} holds {}, and its shape {} needs {}", tensor_label(tensor, holder),
                     counted(held, is_raw ? "byte" : "value"),
                     format_shape(Shape(tensor.dims().begin(), tensor.dims().end())), needed));
}

void check_sparse(const onnx::SparseTensorProto& sparse, const onnx::NodeProto* holder) {
  // ONNX Runtime makes it dense on loading.
  const size_t bytes = storage_bytes(dtype_from_onnx(sparse.values().data_type()),
                                     check_dims(sparse.dims(), sparse.values(), holder));
  if (bytes <= INT32_MAX) return;
  throw InputError(fmt::format(
      "{} is sparse and would take {} when dense, and the limit is 2 GB; save it as dense external "
      "data",
      tensor_label(sparse.values(), holder), format_bytes(static_cast<double>(bytes))));
}

void check_arguments(const onnx::NodeProto& node, const char* noun,
                     const google::protobuf::RepeatedPtrField<std::string>& names, int least,
                     int most) {
  if (names.size() >= least && names.size() <= most) return;
  refuse(fmt::format("{} has {}, and that operator takes at {} {}", node_label(node),
                     counted(names.size(), noun), names.size() < least ? "least" : "most",
                     names.size() < least ? least : most));
}

void check_node(const onnx::NodeProto& node, int opset) {
  if (node.op_type().empty()) refuse(fmt::format("node '{}' has no operator", node.name()));
  for (const auto& attribute : node.attribute()) {
    if (attribute.has_sparse_tensor()) check_sparse(attribute.sparse_tensor(), &node);
  }
  // Which other operators exist is for ONNX Runtime to say.
  const onnx::OpSchema* schema =
      is_standard(node.domain()) ? onnx::OpSchemaRegistry::Schema(node.op_type(), opset) : nullptr;
  if (!schema || schema->Deprecated()) return;
  check_arguments(node, "input", node.input(), schema->min_input(), schema->max_input());
  check_arguments(node, "output", node.output(), schema->min_output(), schema->max_output());
  for (int i = 0; i < node.input_size() && std::cmp_less(i, schema->inputs().size()); ++i) {
    if (node.input(i).empty() && schema->inputs()[i].GetOption() == onnx::OpSchema::Single)
      refuse(fmt::format("{} lacks its input {}", node_label(node), schema->inputs()[i].GetName()));
  }
}

// What some nodes come to, once each call of a function is replaced by its body.
struct Extent {
  int64_t nodes = 0;
  int nesting = 0;
  int calls = 0;

  void add(const Extent& part) {
    nodes += part.nodes;
    nesting = std::max(nesting, part.nesting);
    calls = std::max(calls, part.calls);
    check_node_count(nodes);
    check_nesting(nesting);
  }
};

class StructureCheck {
 public:
  explicit StructureCheck(onnx::ModelProto& model) {
    for (auto& function : *model.mutable_functions())
      functions_[{function.domain(), function.name(), function.overload()}].proto = &function;
    graph(*model.mutable_graph(), check_opsets(model.opset_import()));
    for (auto& [key, function] : functions_) call(function);
  }

 private:
  struct Function {
    onnx::FunctionProto* proto = nullptr;
    bool is_entered = false;
    std::optional<Extent> extent;
  };

  Extent graph(onnx::GraphProto& proto, int opset) {
    for (const auto* values : {&proto.input(), &proto.output(), &proto.value_info()}) {
      for (const auto& value : *values) check_declared_rank(value.type(), value.name());
    }
    for (const auto& sparse : proto.sparse_initializer()) check_sparse(sparse, nullptr);
    return nodes(*proto.mutable_node(), opset);
  }

  Extent nodes(NodeProtos& list, int opset) {
    Extent extent;
    for (onnx::NodeProto& node : list) {
      const auto function = functions_.find({node.domain(), node.op_type(), node.overload()});
      if (function == functions_.end()) check_node(node, opset);
      extent.add(function == functions_.end() ? Extent{1} : call(function->second));
      for (onnx::GraphProto* subgraph : subgraphs_of(node)) {
        Extent inner = graph(*subgraph, opset);
        ++inner.nesting;
        extent.add(inner);
      }
    }
    return extent;
  }

  Extent call(Function& function) {
    const std::string& name = function.proto->name();
    if (!function.extent) {
      if (std::exchange(function.is_entered, true))
        throw InputError(fmt::format(
            "function '{}' is recursive, which ONNX forbids; export the model without functions",
            name));
      check_calls(++open_calls_, name);
      function.extent =
          nodes(*function.proto->mutable_node(), check_opsets(function.proto->opset_import()));
      --open_calls_;
      function.extent->nodes += 1;  // Calls of empty functions take time too.
      check_calls(++function.extent->calls, name);
    }
    return *function.extent;
  }

  static void check_calls(int depth, const std::string& name) {
    if (depth <= kDeepestCalls) return;
    throw InputError(
        fmt::format("functions nest more than {} deep at '{}', which is the limit; export the "
                    "model without them",
                    kDeepestCalls, name));
  }

  std::map<std::array<std::string_view, 3>, Function> functions_;
  int open_calls_ = 0;
};

}  // namespace

void check_node_count(int64_t nodes) {
  if (nodes <= kMostNodes) return;
  throw InputError(
      fmt::format("the model has more than {} nodes, which is the limit; export its loops as Loop "
                  "nodes, or a part of it",
                  kMostNodes));
}

void check_nesting(int depth) {
  if (depth <= kDeepestNesting) return;
  throw InputError(fmt::format(
      "the model's subgraphs nest more than {} deep, which is the limit; flatten its control flow",
      kDeepestNesting));
}

std::string node_label(const onnx::NodeProto& node) {
  return fmt::format("{} node '{}'", node.op_type(),
                     user_name(node.name().empty() ? first_output(node) : node.name()));
}

std::string tensor_label(const onnx::TensorProto& tensor, const onnx::NodeProto* holder) {
  return holder ? "the tensor in " + node_label(*holder)
                : fmt::format("tensor '{}'", user_name(tensor.name()));
}

void check_model(onnx::ModelProto& model) {
  // Opsets come last in the file, so this is also what a download that just missed its end looks
  // like.
  if (model.opset_import().empty()) refuse("the model names no opset, and may be truncated");
  const StructureCheck structure(model);
  for_each_tensor(std::as_const(model), check_tensor);
}

}  // namespace ortdiag::graph
