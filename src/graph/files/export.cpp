#include "ortdiag/graph/export.hpp"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "ortdiag/graph/shapes.hpp"
#include "proto.hpp"
#include "unique_names.hpp"

namespace ortdiag::graph {
namespace {

// The subgraphs around a node, outermost first.
using Nesting = std::vector<std::pair<NodeId, size_t>>;

// ONNX Runtime takes that if one of the inputs is empty.
bool joins_unequal_sizes(const Node& concat, const Shapes& shapes) {
  const Exprs result = shapes.of(concat.output()).shape.value_or(Exprs());
  const int64_t joined = concat.op.integer("axis");
  for (int64_t axis = 0, rank = std::ssize(result); axis < rank; ++axis) {
    if (axis == joined || axis == joined + rank) continue;
    std::set<int64_t> sizes;
    for (const std::string& input : concat.inputs) {
      const Exprs shape = shapes.of(input).shape.value_or(Exprs());
      if (const auto size = axis < std::ssize(shape) ? shape[axis].constant() : std::nullopt)
        sizes.insert(*size);
    }
    if (sizes.size() > 1) return true;
  }
  return false;
}

// After no iteration, ONNX Runtime shapes a Loop's stacked results by what it knows beforehand. So
// telling it more would change them.
bool may_stack_nothing(const Graph& graph, const Shapes& shapes) {
  return std::ranges::any_of(shapes.trip_counts, [&](const auto& entry) {
    const auto& [id, iterations] = entry;
    const Node& loop = graph.node(id);
    const bool stacks = loop.op.is("Loop") && loop.outputs.size() + 2 > loop.inputs.size();
    return stacks && (!iterations.is_exact || iterations.most.may_be_zero());
  });
}

// ONNX's inference gives such a node other lengths than ONNX Runtime does, and its checker would
// then reject ours.
bool is_inferred_otherwise(const Node& node, const Shapes& shapes) {
  if (node.op.integer("ceil_mode") != 0 || (node.op.is("STFT") && !node.op.has("onesided")))
    return true;
  if (node.op.is("Concat")) return joins_unequal_sizes(node, shapes);
  if (node.op.is("Einsum")) {
    const auto may_broadcast = [&](const std::string& input) {
      return std::ranges::count(shapes.of(input).shape.value_or(Exprs()), Expr(1)) > 0;
    };
    return std::ranges::any_of(node.inputs, may_broadcast);
  }
  if (!node.op.is("Resize") && !node.op.is("Upsample")) return false;
  const auto is_inexact = [](const Element& scale) {
    return std::fmod(scale.scale, 1.0 / 256) != 0;
  };
  const auto& scales = shapes.of(node.input(node.op.opset < 11 ? 1 : 2)).elements;
  return scales && std::ranges::any_of(*scales, is_inexact);
}

// ONNX Runtime may expand an operator into its definition. The tensors in there take their sizes'
// names from the operator's inputs, and an input's name for a size may stand for another size
// elsewhere.
bool may_spread_shared_name(const Graph& graph) {
  const auto has_definition = [&](const Use& use) {
    const Operation& op = graph.node(use.node).op;
    const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(op.type, op.opset, op.domain);
    return schema && (schema->HasFunction() || schema->HasContextDependentFunction());
  };
  std::set<std::string> labels;
  return std::ranges::any_of(open_axes(graph), [&](const InputAxis& open) {
    const bool is_shared = !labels.insert(label_of(graph, open)).second;
    return is_shared && std::ranges::any_of(graph.uses(open.input), has_definition);
  });
}

// Keys must be unique, so a text for one that is there goes after the old text.
void add_metadata(onnx::ModelProto& model, const std::string& key, const std::string& text) {
  for (onnx::StringStringEntryProto& entry : *model.mutable_metadata_props()) {
    if (entry.key() != key) continue;
    entry.set_value(entry.value() + " " + text);
    return;
  }
  onnx::StringStringEntryProto& entry = *model.add_metadata_props();
  entry.set_key(key);
  entry.set_value(text);
}

class Exporter {
 public:
  Exporter(const Model& original, const Graph& graph)
      : source_(original.proto()), graph_(graph), shapes_(infer_shapes_assuming(graph, {})) {
    for (const InputAxis& open : open_axes(graph))
      dimension_name(shapes_.of(open.input).shape.value()[open.axis]);
  }

  std::shared_ptr<onnx::ModelProto> write(const ExportOptions& options) {
    auto model = std::make_shared<onnx::ModelProto>();
    write_header(*model, options);
    onnx::GraphProto& main = *model->mutable_graph() = without_contents(source_.graph());
    for (const onnx::ValueInfoProto& input : source_.graph().input()) {
      if (const Value* value = graph_.value(input.name()); value && value->is_overridable)
        note_use(input.name(), {});
    }
    // An initializer that may no longer be replaced leaves the inputs.
    google::protobuf::erase_if(*main.mutable_input(), [&](const onnx::ValueInfoProto& input) {
      const Value* value = graph_.value(input.name());
      const bool is_frozen = !value || (value->is_initializer && !value->is_overridable);
      return is_frozen && !lists_initializers();
    });
    write_nodes(main, 0, graph_.nodes().size(), {}, graph_.outputs);
    write_constants(main);
    write_value_info(main);
    if (options.has_pinned_inputs) fix_lengths(main);
    return model;
  }

 private:
  // Names stay unique across subgraphs, since a node that left one could otherwise clash with
  // another's.
  std::string tensor_name(std::string name) const {
    if (name.find(kRenameMark) == std::string::npos) return name;
    for (size_t at = name.find(kRenameMark); at != std::string::npos;
         at = name.find(kRenameMark, at))
      name.replace(at, kRenameMark.size(), "__");
    while (shapes_.tensors.contains(name)) name += '_';
    return name;
  }

  onnx::GraphProto without_contents(const onnx::GraphProto& source) const {
    onnx::GraphProto graph;
    graph.set_name(source.name());
    if (source.has_doc_string()) graph.set_doc_string(source.doc_string());
    *graph.mutable_metadata_props() = source.metadata_props();
    *graph.mutable_quantization_annotation() = source.quantization_annotation();
    *graph.mutable_input() = source.input();
    *graph.mutable_output() = source.output();
    for (auto* values : {graph.mutable_input(), graph.mutable_output()}) {
      for (onnx::ValueInfoProto& value : *values) value.set_name(tensor_name(value.name()));
    }
    return graph;
  }

  // ONNX Runtime reuses one tensor's memory for another if their dimensions' names agree. Two axes
  // that are both called n may differ, so the second is "n #2" here.
  const std::string& dimension_name(const Expr& length) {
    const auto [entry, is_new] = dimension_names_.try_emplace(length.hash());
    std::string& name = entry->second;
    if (!is_new || length.needs_a_run()) return name;
    name = length.text();
    if (const int earlier = namesakes_[name]++; earlier > 0 || numbers_every_name_)
      name += " #" + std::to_string(earlier + 1);
    return name;
  }

  void declare_tensor(onnx::ValueInfoProto& value, const std::string& name, DType dtype,
                      const std::optional<Exprs>& shape) {
    value.set_name(tensor_name(name));
    onnx::TypeProto::Tensor& type = *value.mutable_type()->mutable_tensor_type();
    type.set_elem_type(static_cast<int>(dtype));
    if (!shape) return;
    type.mutable_shape();
    for (const Expr& length : *shape) {
      onnx::TensorShapeProto::Dimension& dim = *type.mutable_shape()->add_dim();
      if (const auto fixed = length.constant()) {
        dim.set_dim_value(*fixed);
      } else if (const std::string& text = dimension_name(length); !text.empty()) {
        dim.set_dim_param(text);
      }
    }
  }

  // Up to IR 3, an initializer must be listed as an input too.
  bool lists_initializers() const { return source_.ir_version() <= onnx::IR_VERSION_2017_11_3; }

  void write_header(onnx::ModelProto& model, const ExportOptions& options) const {
    model.set_ir_version(std::min<int64_t>(source_.ir_version(), options.newest_ir_version));
    if (source_.has_producer_name()) model.set_producer_name(source_.producer_name());
    if (source_.has_producer_version()) model.set_producer_version(source_.producer_version());
    if (source_.has_domain()) model.set_domain(source_.domain());
    if (source_.has_model_version()) model.set_model_version(source_.model_version());
    if (source_.has_doc_string()) model.set_doc_string(source_.doc_string());
    *model.mutable_metadata_props() = source_.metadata_props();
    for (const auto& [key, text] : options.added_metadata) add_metadata(model, key, text);
    *model.mutable_functions() = source_.functions();
    *model.mutable_configuration() = source_.configuration();
    for (const auto& [domain, version] : graph_.opsets) {
      onnx::OperatorSetIdProto& opset = *model.add_opset_import();
      opset.set_domain(domain);
      opset.set_version(version);
    }
  }

  // A constant lives in the innermost graph that holds all its readers.
  void note_use(const std::string& tensor, const Nesting& scope) {
    const Value* value = graph_.value(tensor);
    if (!value || !value->is_initializer) return;
    const auto [entry, is_new] = homes_.try_emplace(tensor, scope);
    if (is_new) constants_.push_back(tensor);
    Nesting& home = entry->second;
    home.erase(std::ranges::mismatch(home, scope).in1, home.end());
  }

  void write_nodes(onnx::GraphProto& proto, NodeId begin, NodeId end, const Nesting& scope,
                   const std::vector<std::string>& outputs) {
    graphs_[scope] = &proto;
    std::unordered_set<std::string> names;
    for (NodeId id = begin; id < end; id = graph_.end_of(id)) {
      const Node& node = graph_.node(id);
      if (!scope.empty() && node.branch != scope.back().second) continue;
      onnx::NodeProto& written = *proto.add_node() = to_proto(node);
      // ONNX Runtime refuses two nodes of one name in a graph.
      std::string name = user_name(node.name);
      for (size_t suffix = id; !names.insert(name).second; ++suffix)
        name = user_name(node.name) + "_" + std::to_string(suffix);
      written.set_name(name);
      for (const std::string& input : node.inputs) note_use(input, scope);
      for (auto* arguments : {written.mutable_input(), written.mutable_output()}) {
        for (std::string& argument : *arguments) argument = tensor_name(std::move(argument));
      }
      if (node.source) carry_over(written, id, scope);
    }
    for (const std::string& output : outputs) note_use(output, scope);
  }

  // What the index does not hold.
  void carry_over(onnx::NodeProto& written, NodeId id, Nesting scope) {
    const Node& node = graph_.node(id);
    if (node.source->has_doc_string()) written.set_doc_string(node.source->doc_string());
    if (node.source->has_overload()) written.set_overload(node.source->overload());
    *written.mutable_metadata_props() = node.source->metadata_props();
    *written.mutable_device_configurations() = node.source->device_configurations();
    scope.emplace_back(id, 0);
    for (const onnx::AttributeProto& attribute : node.source->attribute()) {
      if (attribute.has_g()) {
        onnx::AttributeProto& holder = *written.add_attribute();
        holder.set_name(attribute.name());
        holder.set_type(onnx::AttributeProto::GRAPH);
        write_nodes(*holder.mutable_g() = without_contents(attribute.g()), id + 1,
                    graph_.end_of(id), scope, node.subgraphs[scope.back().second].outputs);
        ++scope.back().second;
        for (const onnx::SparseTensorProto& sparse : attribute.g().sparse_initializer())
          sparse_[sparse.values().name()] = &sparse;
      } else if (!node.op.has(attribute.name()) && !to_attribute(attribute)) {
        *written.add_attribute() = attribute;
      }
    }
  }

  void write_constant(const std::string& name, const Constant& constant, onnx::GraphProto& main) {
    onnx::TensorProto tensor = constant.source() ? *constant.source() : to_proto(*constant.read());
    tensor.set_name(tensor_name(name));
    const Nesting& home = homes_.at(name);
    if (home.empty() || !graph_.is_output(name)) {
      // Only the main graph's weights can be streamed to a file.
      const bool stays_inside =
          constant.bytes() < kSmallestReferencedTensor && !lists_initializers();
      *(stays_inside ? *graphs_.at(home) : main).add_initializer() = std::move(tensor);
      return;
    }
    onnx::NodeProto& node = *graphs_.at(home)->add_node();
    node.set_op_type("Constant");
    node.add_output(tensor.name());
    *node.add_attribute() = to_proto("value", Tensor());
    *node.mutable_attribute(0)->mutable_t() = std::move(tensor);
    auto& nodes = *graphs_.at(home)->mutable_node();
    std::rotate(nodes.pointer_begin(), nodes.pointer_end() - 1, nodes.pointer_end());
  }

  void write_constants(onnx::GraphProto& main) {
    for (const onnx::SparseTensorProto& sparse : source_.graph().sparse_initializer())
      sparse_[sparse.values().name()] = &sparse;
    for (const std::string& name : constants_) {
      if (const auto& constant = graph_.value(name)->constant) {
        write_constant(name, *constant, main);
      } else {
        (*graphs_.at(homes_.at(name))->add_sparse_initializer() = *sparse_.at(name))
            .mutable_values()
            ->set_name(tensor_name(name));
      }
    }
    if (!lists_initializers()) return;
    std::unordered_set<std::string> listed;
    google::protobuf::erase_if(*main.mutable_input(), [&](const onnx::ValueInfoProto& input) {
      listed.insert(input.name());
      return !homes_.contains(input.name()) && !graph_.inputs.contains(input.name());
    });
    for (const onnx::TensorProto& tensor : main.initializer()) {
      if (!listed.contains(tensor.name()))
        declare_tensor(*main.add_input(), tensor.name(), dtype_from_onnx(tensor.data_type()),
                       Exprs(tensor.dims().begin(), tensor.dims().end()));
    }
  }

  bool is_declared_alike(const std::string& tensor, const std::string& other) const {
    const auto is_same = [](const Dim& a, const Dim& b) {
      return a.length == b.length && a.symbol == b.symbol && (a.length || !a.symbol.empty());
    };
    const Value* a = graph_.value(tensor);
    const Value* b = graph_.value(other);
    return a && b && a->shape && b->shape && std::ranges::equal(*a->shape, *b->shape, is_same);
  }

  // ONNX Runtime fuses a residual Add into its LayerNorm only if both operands are declared alike.
  // Where the original's are, the Add has never broadcast there, so both are declared as its
  // result.
  std::unordered_map<std::string, Exprs> residual_shapes() const {
    std::unordered_map<std::string, Exprs> shapes;
    for (const Node& norm : graph_.nodes()) {
      const auto producer =
          norm.op.is("LayerNormalization") ? graph_.producer(norm.input(0)) : std::nullopt;
      const std::optional<Exprs>& shape = shapes_.of(norm.input(0)).shape;
      if (!producer || !shape) continue;
      const Node& add = graph_.node(*producer);
      if (!add.op.is("Add") || !is_declared_alike(add.input(0), add.input(1))) continue;
      for (const std::string& operand : add.inputs) shapes[operand] = *shape;
    }
    return shapes;
  }

  // The model's own may be stale. ONNX Runtime's fusions need shapes, and a custom operator's
  // results need types.
  void write_value_info(onnx::GraphProto& main) {
    const bool may_stack = may_stack_nothing(graph_, shapes_);
    const bool needs_care = may_stack || std::ranges::any_of(graph_.nodes(), [&](const Node& node) {
                              return is_inferred_otherwise(node, shapes_);
                            });
    // Where it is not told our names, ONNX Runtime takes two axes of one name for equal.
    const bool has_namesakes =
        std::ranges::any_of(namesakes_, [](const auto& entry) { return entry.second > 1; });
    const std::unordered_map<std::string, Exprs> residuals = residual_shapes();
    for (const Node& node : graph_.nodes()) {
      if (node.parent && node.op.domain.empty() && !has_namesakes) continue;
      onnx::GraphProto& proto = node.parent ? *graphs_.at(scope_of(node)) : main;
      const bool gets_whole_shape = !needs_care && !node.parent && !node.has_subgraphs();
      for (const std::string& output : node.outputs) {
        const Inferred& value = shapes_.of(output);
        if (!value.is_plain_tensor() || value.dtype == DType::Undefined || graph_.is_output(output))
          continue;
        std::optional<Exprs> shape = gets_whole_shape || has_namesakes ? value.shape : std::nullopt;
        if (shape && !gets_whole_shape) {
          const auto is_fixed = [](const Expr& size) { return size.constant().has_value(); };
          std::ranges::replace_if(*shape, is_fixed, Expr::unknown());
        }
        if (gets_whole_shape && residuals.contains(output)) shape = residuals.at(output);
        declare_tensor(*proto.add_value_info(), output, value.dtype, shape);
      }
    }
  }

  Nesting scope_of(const Node& node) const {
    if (!node.parent) return {};
    Nesting scope = scope_of(graph_.node(*node.parent));
    scope.emplace_back(*node.parent, node.branch);
    return scope;
  }

  void fix_lengths(onnx::GraphProto& main) const {
    for (auto* values : {main.mutable_input(), main.mutable_output()}) {
      for (onnx::ValueInfoProto& value : *values) {
        const std::optional<Exprs>& shape = shapes_.of(value.name()).shape;
        if (!shape || shape->empty() ||
            value.type().tensor_type().shape().dim_size() != std::ssize(*shape))
          continue;
        for (int axis = 0; axis < std::ssize(*shape); ++axis) {
          if (const auto fixed = (*shape)[axis].constant())
            value.mutable_type()
                ->mutable_tensor_type()
                ->mutable_shape()
                ->mutable_dim(axis)
                ->set_dim_value(*fixed);
        }
      }
    }
  }

  const onnx::ModelProto& source_;
  const Graph& graph_;
  Shapes shapes_;
  bool numbers_every_name_ = may_spread_shared_name(graph_);
  std::unordered_map<uint64_t, std::string> dimension_names_;
  std::unordered_map<std::string, int> namesakes_;
  std::map<Nesting, onnx::GraphProto*> graphs_;
  std::vector<std::string> constants_;  // In the order of first use.
  NameMap<Nesting> homes_;
  std::unordered_map<std::string, const onnx::SparseTensorProto*> sparse_;
};

}  // namespace

Model export_model(const Model& original, const Graph& edited, const ExportOptions& options) {
  return {Exporter(original, edited).write(options), original.folder()};
}

Model with_outputs(const Model& model, const std::vector<std::string>& tensors) {
  auto proto = std::make_shared<onnx::ModelProto>(model.proto());
  proto->mutable_graph()->clear_output();
  for (const std::string& tensor : tensors) proto->mutable_graph()->add_output()->set_name(tensor);
  return {std::move(proto), model.folder()};
}

}  // namespace ortdiag::graph
