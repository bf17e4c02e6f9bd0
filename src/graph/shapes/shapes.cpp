// Walks a graph and its subgraphs, applying the rule for each node.
#include "ortdiag/graph/shapes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "../files/limits.hpp"
#include "rules.hpp"

namespace ortdiag::graph {
namespace {

// A loop's body is read again whenever a carried shape turns out to change, so nested loops
// multiply the work.
constexpr int kDeepestRefinedLoop = 4;

const Rule& rule_for(const Operation& op) {
  static const Rules rules = [] {
    Rules all;
    for (const auto add :
         {add_arithmetic_rules, add_layout_rules, add_layer_rules, add_contrib_rules})
      add(all);
    return all;
  }();
  static const Rule otherwise = infer_with_onnx;
  // Before opset 7, broadcasting followed other rules.
  if (op.domain.empty() ? op.has("broadcast") : op.domain != kMicrosoftDomain) return otherwise;
  const auto found = rules.find(op.domain.empty() ? op.type : "ms." + op.type);
  if (found != rules.end()) return found->second;
  static const Rule kept = same_shape;
  return op.is(Trait::KeepsShape) ? kept : otherwise;
}

// What holds for both. True if that is less than `a` said.
bool widen(Inferred& a, const Inferred& b) {
  if (a.elements != b.elements) a.elements.reset();
  if (!a.shape) return false;
  if (!b.shape || a.shape->size() != b.shape->size()) {
    a.shape.reset();
    return true;
  }
  bool widened = false;
  for (size_t axis = 0; axis < a.shape->size(); ++axis) {
    Expr& length = (*a.shape)[axis];
    if (length.is_known() && length != (*b.shape)[axis]) {
      length = Expr::unknown();
      widened = true;
    }
  }
  return widened;
}

// The rules index by the shape, so an invalid node must not leave the two at odds.
bool elements_fit_shape(const Inferred& value) {
  const std::optional<Shape> lengths = value.fixed_shape();
  const auto is_short = [](int64_t length) { return length <= kMostTrackedElements; };
  if (!lengths || !std::ranges::all_of(*lengths, is_short) || lengths->size() > 8) return false;
  return element_count(*lengths) == std::ssize(*value.elements);
}

class Inferrer {
 public:
  Inferrer(const Graph& graph, const std::map<std::string, Shape>& input_shapes, SizeFacts& facts)
      : graph_(graph), facts_(facts) {
    shapes_.tensors.reserve(graph.values.size() + graph.nodes().size());
    for (const auto& [name, value] : graph.values) {
      // With the inputs given, the run is a particular one, in which initializers keep their
      // defaults.
      const bool may_be_replaced = value.is_overridable && input_shapes.empty();
      if (may_be_replaced) add_input(name, value);
      if (value.is_initializer && !may_be_replaced) add_initializer(name, value);
    }
    for (const std::string& name : graph.inputs) {
      add_input(name, *graph.value(name));
      if (const auto given = input_shapes.find(name); given != input_shapes.end()) {
        shapes_.tensors[name].shape.emplace(given->second.begin(), given->second.end());
      }
    }
    infer_range(0, graph.nodes().size());
  }

  Shapes take() && { return std::move(shapes_); }

 private:
  static uint64_t symbol_id(const std::string& tensor, size_t axis) {
    return mix_hash(std::hash<std::string>()(tensor), axis);
  }

  Expr size_of(const SumOfAxes& sum) {
    Expr size = sum.added;
    for (const InputAxis& axis : sum.axes)
      size =
          size + facts_.input_size(axis, label_of(graph_, axis), graph_.value(axis.input)->dtype);
    return size;
  }

  void add_input(const std::string& name, const Value& value) {
    Inferred& input = shapes_.tensors[name] = {value.kind, value.dtype, value.is_optional};
    if (!value.shape || value.kind != ValueKind::Tensor) return;
    Exprs& shape = input.shape.emplace();
    for (const Dim& dim : *value.shape) {
      const size_t axis = shape.size();
      if (dim.length) {
        shape.emplace_back(*dim.length);
        continue;
      }
      std::string label = dim.symbol.empty() ? fmt::format("{}[{}]", name, axis) : dim.symbol;
      const auto& equal_to = facts_.assumed().equal_to;
      const auto sum = equal_to.find({name, axis});
      shape.push_back(sum == equal_to.end()
                          ? facts_.input_size({name, axis}, std::move(label), value.dtype)
                          : size_of(sum->second));
    }
  }

  void add_initializer(const std::string& name, const Value& value) {
    add_input(name, value);
    if (!value.constant) return;
    Inferred& inferred = shapes_.tensors[name];
    inferred.shape.emplace(value.constant->shape().begin(), value.constant->shape().end());
    if (value.constant->count() > kMostTrackedElements) return;
    if (const Tensor* tensor = value.constant->read()) inferred.elements = to_elements(*tensor);
  }

  void define(const std::string& name, Inferred value) {
    if (name.empty()) return;
    if (const Value* declared = value.dtype == DType::Undefined ? graph_.value(name) : nullptr) {
      value.kind = declared->kind;
      value.dtype = declared->dtype;
      value.is_optional = declared->is_optional;
    }
    // Each Gather can double the rank.
    if (value.shape && value.shape->size() > kHighestRank) value.shape.reset();
    for (size_t axis = 0; value.shape && axis < value.shape->size(); ++axis) {
      Expr& length = (*value.shape)[axis];
      if (length.is_known() && length.most() >= 0) continue;
      // One symbol would claim that all the tensors of a sequence are alike.
      if (value.kind != ValueKind::Tensor) {
        value.shape.reset();
        break;
      }
      length = facts_.data_dependent_size(symbol_id(name, axis));
    }
    if (value.elements && !elements_fit_shape(value)) value.elements.reset();
    shapes_.tensors[name] = std::move(value);
  }

  // False if the rule lacks what it needs, or the node is not valid. The latter is for ONNX Runtime
  // to report.
  bool try_rule(NodeId id, Inference& inference) try {
    if (inference.node.has_subgraphs()) {
      infer_control_flow(id, inference);
    } else {
      rule_for(inference.op)(inference);
    }
    facts_.review(inference);
    return true;
  } catch (const NotInferable&) {
    return false;
  } catch (const InputError&) {
    return false;
  }

  void infer_range(NodeId begin, NodeId end) {
    for (NodeId id = begin; id < end; id = graph_.end_of(id)) {
      const Node& node = graph_.node(id);
      Inference inference{node, node.op, facts_};
      inference.inputs.reserve(node.inputs.size());
      for (const std::string& input : node.inputs) inference.inputs.push_back(&shapes_.of(input));
      inference.outputs.resize(
          node.outputs.size(),
          {.dtype = node.has_subgraphs() ? DType::Undefined : shapes_.of(node.input(0)).dtype});
      if (!try_rule(id, inference)) {
        for (Inferred& output : inference.outputs) output.elements.reset();
      }
      for (size_t i = 0; i < node.outputs.size(); ++i)
        define(node.outputs[i], std::move(inference.outputs[i]));
    }
  }

  void infer_control_flow(NodeId id, Inference& n) {
    if (n.op.is("Loop")) return infer_loop(id, n);
    if (n.op.is("Scan") && n.op.opset > 8) return infer_scan(id, n);
    for (const Subgraph& subgraph : n.node.subgraphs) {
      for (const std::string& input : subgraph.inputs) define(input, {});
    }
    infer_range(id + 1, graph_.end_of(id));
    if (!n.op.is("If")) return;
    const Expr condition = item(n.in(0).integers().value_or(Exprs{Expr::unknown()}), 0);
    for (size_t i = 0; i < n.outputs.size(); ++i) {
      const auto result = [&](size_t branch) {
        return shapes_.of(item(item(n.node.subgraphs, branch).outputs, i));
      };
      n.out(i) = result(n.node.branch_for(condition != 0));
      if (!condition.constant()) widen(n.out(i), result(n.node.branch_for(false)));
    }
  }

  // Reads the body until the carried values' shapes hold for every iteration. They are the node's
  // first outputs.
  void infer_body(NodeId id, Inference& n, size_t carried, size_t first_input,
                  size_t first_output) {
    const Subgraph& body = item(n.node.subgraphs, 0);
    for (size_t i = 0; i < carried; ++i) {
      n.out(i) = n.in(first_input + i);
      n.out(i).elements.reset();
      if (loop_depth_ >= kDeepestRefinedLoop) n.out(i).shape.reset();
    }
    if (body.inputs.size() < first_input + carried || body.outputs.size() < first_output + carried)
      throw NotInferable();
    ++loop_depth_;
    for (int round = 0, widened = 1; widened > 0; ++round) {
      for (size_t i = 0; i < carried; ++i) {
        if (round > 2) n.out(i).shape.reset();
        define(body.inputs[first_input + i], n.out(i));
      }
      infer_range(id + 1, graph_.end_of(id));
      widened = 0;
      for (size_t i = 0; i < carried; ++i)
        widened += widen(n.out(i), shapes_.of(body.outputs[first_output + i])) ? 1 : 0;
    }
    --loop_depth_;
  }

  void stack_results(Inference& n, size_t carried, size_t first_output, const Expr& iterations,
                     const Shape& axes) {
    for (size_t i = carried; i < n.outputs.size(); ++i) {
      const Inferred& each = shapes_.of(item(n.node.subgraphs[0].outputs, first_output + i));
      n.out(i).dtype = each.dtype;
      if (!each.shape) continue;
      Exprs shape = *each.shape;
      // After no iteration, ONNX Runtime gives 0 for each size that it could not infer.
      for (Expr& size : shape) {
        if (!iterations.may_be_zero() || size.constant()) continue;
        const uint64_t id = symbol_id(n.node.outputs[i], size.hash());
        size = facts_.size_near(size, id, 0);
      }
      const size_t axis =
          axes.empty() ? 0 : resolve_axis(item(axes, i - carried), shape.size() + 1);
      shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), iterations);
      n.out(i).shape = std::move(shape);
    }
  }

  bool stays_true(const Subgraph& body) const {
    std::string condition = item(body.outputs, 0);
    while (const auto producer = graph_.producer(condition)) {
      const Node& node = graph_.node(*producer);
      if (!node.op.is("Identity") && !node.op.is("MemcpyToHost") && !node.op.is("MemcpyFromHost"))
        break;
      condition = node.input(0);
    }
    return condition == body.inputs[1] || shapes_.of(condition).integers() == Exprs{1};
  }

  void infer_loop(NodeId id, Inference& n) {
    const Subgraph& body = n.node.subgraphs[0];
    // ONNX Runtime makes each a scalar or a vector of one as the body declares it, whatever the
    // Loop was given.
    const auto shape_of_input = [&](size_t i) -> std::optional<Exprs> {
      if (const Value* declared = graph_.value(item(body.inputs, i)); declared && declared->shape)
        return Exprs(declared->shape->size(), 1);
      return n.has(i) ? n.in(i).shape : Exprs();
    };
    define(item(body.inputs, 0), {.dtype = DType::Int64, .shape = shape_of_input(0)});
    // The body runs only while its condition holds.
    define(item(body.inputs, 1),
           {.dtype = DType::Bool, .shape = shape_of_input(1), .elements = to_elements(Exprs{1})});
    const size_t carried = std::max<size_t>(n.inputs.size(), 2) - 2;
    infer_body(id, n, carried, 2, 1);
    TripCount& iterations = shapes_.trip_counts[id] = {};
    if (const auto limit = n.has(0) ? n.in(0).integers() : std::nullopt)
      iterations.most = max(item(*limit, 0), 0);
    iterations.is_exact = iterations.most.is_known() &&
                          (!n.has(1) || n.in(1).integers() == Exprs{1}) && stays_true(body);
    stack_results(n, carried, 1, iterations.is_exact ? iterations.most : Expr::unknown(), {});
  }

  void infer_scan(NodeId id, Inference& n) {
    const size_t carried = n.inputs.size() - std::clamp<int64_t>(n.op.integer("num_scan_inputs"), 0,
                                                                 std::ssize(n.inputs));
    const Shape axes = n.op.integers("scan_input_axes", Shape(n.inputs.size(), 0));
    Expr iterations = Expr::unknown();
    for (size_t i = carried; i < n.inputs.size(); ++i) {
      Inferred slice{.dtype = n.in(i).dtype, .shape = n.in(i).shape};
      if (slice.shape) {
        const auto axis = slice.shape->begin() + static_cast<ptrdiff_t>(resolve_axis(
                                                     item(axes, i - carried), slice.shape->size()));
        iterations = *axis;
        slice.shape->erase(axis);
      }
      define(item(n.node.subgraphs[0].inputs, i), std::move(slice));
    }
    infer_body(id, n, carried, 0, 0);
    shapes_.trip_counts[id] = {iterations, iterations.is_known()};
    stack_results(n, carried, 0, iterations, n.op.integers("scan_output_axes"));
  }

  const Graph& graph_;
  SizeFacts& facts_;
  Shapes shapes_;
  int loop_depth_ = 0;
};

Shapes infer_until_settled(const Graph& graph, const std::map<std::string, Shape>& input_shapes,
                           const SizeAssumptions& assumed) {
  // A proof that is missed costs only precision, so proofs get a few rounds and no more.
  constexpr int kRoundsForProofs = 3;
  SizeFacts facts(assumed);
  for (int round = 1;; ++round) {
    const SizeAssumptions before = facts.assumed();
    const size_t proven = facts.proven_count();
    Shapes shapes = Inferrer(graph, input_shapes, facts).take();
    const bool proves_more = facts.proven_count() > proven && round < kRoundsForProofs;
    if (facts.assumed() != before || proves_more) continue;
    shapes.assumed = before;
    return shapes;
  }
}

}  // namespace

std::optional<double> Element::number() const {
  const std::optional<int64_t> fixed = whole.constant();
  return fixed ? std::optional(static_cast<double>(*fixed) * scale) : std::nullopt;
}

std::optional<Exprs> Inferred::integers() const {
  if (!elements || is_floating(dtype)) return std::nullopt;
  Exprs values;
  for (const Element& element : *elements) values.push_back(element.whole);
  return values;
}

std::optional<Tensor> Inferred::value() const {
  const std::optional<Shape> lengths = elements ? fixed_shape() : std::nullopt;
  if (!lengths || !has_element_access(dtype) || element_count(*lengths) != std::ssize(*elements))
    return std::nullopt;
  Tensor tensor = Tensor::zeros(dtype, *lengths);
  for (int64_t i = 0; i < std::ssize(*elements); ++i) {
    const Element& element = (*elements)[i];
    if (!element.whole.constant()) return std::nullopt;
    if (dtype == DType::Int64) {
      tensor.view().as<int64_t>()[i] = *element.whole.constant();
    } else {
      set_element(tensor.view(), i, *element.number());
    }
  }
  return tensor;
}

const Inferred& Shapes::of(const std::string& tensor) const {
  static const Inferred kNothing;
  const auto found = tensors.find(tensor);
  return found == tensors.end() ? kNothing : found->second;
}

TypedOperation Shapes::typed(const Node& node) const {
  TypedOperation operation{node.op};
  for (const std::string& input : node.inputs) operation.inputs.push_back(of(input).dtype);
  for (const std::string& output : node.outputs) operation.outputs.push_back(of(output).dtype);
  return operation;
}

Shapes infer_shapes_assuming(const Graph& graph, const SizeAssumptions& assumed) {
  return infer_until_settled(graph, {}, assumed);
}

Shapes infer_shapes(const Graph& graph, const std::map<std::string, Shape>& input_shapes) {
  return infer_until_settled(graph, input_shapes, usual_assumptions(graph));
}

}  // namespace ortdiag::graph
