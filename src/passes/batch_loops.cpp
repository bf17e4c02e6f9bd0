// A Loop that takes sample i of a batch, works on it and stacks the results, as tf.map_fn exports,
// becomes the same operators on the whole batch. That ends a wait for the GPU and a set of launches
// per sample.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "context.hpp"
#include "ortdiag/graph/traits.hpp"

namespace ortdiag::passes {
namespace {

class LoopBatcher {
 public:
  LoopBatcher(const Context& c, const Node& loop)
      : c_(c), loop_(loop), body_(loop.subgraphs.at(0)), patch_(c.patch(loop)) {}

  Rewrite batch() {
    const size_t carried = body_.inputs.size() - 2;
    if (!find_counters(carried) || !runs_every_iteration()) return NoMatch{};
    varying_.insert(body_.inputs.begin(), body_.inputs.end());
    for (const NodeId id : nodes_of(c_.graph, c_.id_of(loop_), 0)) {
      const Node& node = c_.graph.node(id);
      if (is_pure(node) && std::ranges::none_of(node.inputs, [&](const std::string& input) {
            return varying_.contains(input);
          })) {
        if (trips_.may_be_zero() && may_fail(node))
          return Declined{"the batch may be empty, and a node that the Loop then skips might fail"};
        patch_.hoist(id);
        continue;
      }
      varying_.insert(node.outputs.begin(), node.outputs.end());
      if (const auto whole =
              node.outputs.size() == 1 && is_pure(node) ? on_batch(node) : std::nullopt)
        batched_[node.output()] = *whole;
    }
    if (batched_.empty()) return NoMatch{};
    std::vector<std::string> results(loop_.inputs.begin() + 2,
                                     loop_.inputs.end());  // The counters, which nothing reads.
    for (size_t i = carried; i < loop_.outputs.size(); ++i) {
      const auto whole = batched_.find(body_.outputs.at(i + 1));
      if (whole == batched_.end())
        return Declined{"its body does something that has no batched form here"};
      if (trips_.may_be_zero() && !declares_its_shape(whole->first))
        return Declined{
            "the batch may be empty, and the Loop then gives a result of another shape"};
      results.push_back(whole->second);
    }
    if (multiplies_memory())
      return Declined{"on the whole batch its body would need many times the memory"};
    return patch_.gives(results);
  }

 private:
  bool may_fail(const Node& node) const {
    const auto is_constant = [&](const std::string& input) {
      return input.empty() || c_.graph.constant(input);
    };
    const bool is_known = c_.shapes.of(node.output()).elements.has_value();
    return !is_known && !std::ranges::all_of(node.inputs, is_constant);
  }

  // After no iteration, ONNX Runtime has only the declared shape of a sample to go by.
  bool declares_its_shape(const std::string& result) const {
    const graph::Value* declared = c_.graph.value(result);
    const std::optional<Shape> shape = c_.shapes.of(result).fixed_shape();
    return shape && declared && declared->shape &&
           std::ranges::equal(*declared->shape, *shape, {}, &graph::Dim::length);
  }

  // Whether a tensor of one iteration has, whatever the sizes, at most twice the bytes of another.
  bool is_about_as_large(const std::string& tensor, const std::string& other) const {
    constexpr double kMostGrowth = 2;
    if (!c_.shape(tensor) || !c_.shape(other)) return false;
    Exprs unmatched = *c_.shape(other);
    double growth =
        static_cast<double>(bits(c_.dtype(tensor))) / std::max(bits(c_.dtype(other)), 1);
    for (const Expr& size : *c_.shape(tensor)) {
      const auto match = std::ranges::find_if(unmatched, [&](const Expr& bound) {
        return !size.constant() && min(size, bound) == size;
      });
      if (match == unmatched.end()) {
        growth *= size.most();
      } else {
        unmatched.erase(match);
      }
    }
    for (const Expr& size : unmatched) growth /= std::max(size.least(), 1.0);
    return growth <= kMostGrowth;
  }

  // The Loop holds all samples and all results at once, but only one iteration's other tensors.
  bool multiplies_memory() const {
    constexpr double kNegligibleElements = 1 << 22;
    std::vector<std::string> held = samples_;
    held.insert(held.end(), body_.outputs.begin(), body_.outputs.end());
    return std::ranges::any_of(batched_, [&](const auto& entry) {
      const std::string& tensor = entry.first;
      const std::optional<Exprs>& shape = c_.shape(tensor);
      if (shape && (graph::product(*shape) * trips_).most() <= kNegligibleElements) return false;
      return std::ranges::none_of(
          held, [&](const std::string& other) { return is_about_as_large(tensor, other); });
    });
  }

  bool is_next_count(const std::string& tensor) const {
    const Node* add = c_.made_by(tensor, "Add");
    return add && ((is_count(add->input(0)) && c_.number(add->input(1)) == 1.0) ||
                   (is_count(add->input(1)) && c_.number(add->input(0)) == 1.0));
  }

  bool is_count(const std::string& tensor) const {
    const Node* cast = c_.made_by(tensor, "Cast");
    const bool is_wide = c_.dtype(tensor) == DType::Int32 || c_.dtype(tensor) == DType::Int64;
    return is_wide && counters_.contains(cast ? cast->input(0) : tensor);
  }

  // Each carried value must count the iterations from 0.
  bool find_counters(size_t carried) {
    counters_.insert(body_.inputs[0]);
    for (size_t i = 0; i < carried; ++i) {
      if (c_.number(loop_.input(i + 2)) != 0.0 || !c_.graph.uses(loop_.output(i)).empty() ||
          c_.graph.is_output(loop_.output(i)))
        return false;
      counters_.insert(body_.inputs[i + 2]);
    }
    return std::ranges::all_of(std::span(body_.outputs).subspan(1, carried),
                               [&](const std::string& output) { return is_next_count(output); });
  }

  bool runs_every_iteration() {
    const graph::TripCount& count = c_.shapes.trip_counts.at(c_.id_of(loop_));
    trips_ = count.most;
    if (count.is_exact) return true;
    const Node* test = c_.made_by(body_.outputs[0], "Less");
    const std::optional<Exprs> limit =
        test ? c_.shapes.of(test->input(1)).integers() : std::nullopt;
    if (!limit || limit->size() != 1 || !is_next_count(test->input(0))) return false;
    const Node* entry = c_.made_by(loop_.input(1), "Less");
    const bool skips_empty = entry && c_.number(entry->input(0)) == 0.0 &&
                             c_.shapes.of(entry->input(1)).integers() == limit;
    if (!skips_empty && c_.number(loop_.input(1)) != 1.0) return false;
    trips_ = loop_.input(0).empty() || trips_.least() >= INT32_MAX ? limit->front()
                                                                   : min(trips_, limit->front());
    return skips_empty || !trips_.may_be_zero();
  }

  // Axes of one sample, as axes of the batch. They are counted from the front, since ONNX Runtime's
  // reductions ignore a negative axis of an empty tensor.
  Shape shifted(Shape axes, const Node& node) const {
    const bool counts_in_result = node.op.is("Unsqueeze");
    const int64_t rank =
        std::ssize(c_.shape(counts_in_result ? node.output() : node.input(0)).value_or(Exprs()));
    for (int64_t& axis : axes) axis += axis < 0 ? rank + 1 : 1;
    return axes;
  }

  std::optional<std::string> on_batch(const Node& node) {
    if (node.op.is("Gather") && is_count(node.input(1))) {
      const std::optional<Exprs>& data = c_.shape(node.input(0));
      const bool takes_sample = data && !data->empty() && data->front() == trips_ &&
                                node.op.integer("axis") == 0 && c_.shape(node.input(1)) == Exprs();
      if (!takes_sample || varying_.contains(node.input(0))) return std::nullopt;
      samples_.push_back(node.output());
      return node.input(0);
    }
    const std::optional<Exprs>& result = c_.shape(node.output());
    Node whole = node;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const auto batched = batched_.find(node.inputs[i]);
      if (batched == batched_.end() && (varying_.contains(node.inputs[i]) || node.op.is("Concat")))
        return std::nullopt;
      if (batched == batched_.end()) continue;
      const std::optional<Exprs>& shape = c_.shape(node.inputs[i]);
      if (!result || !shape || (i > 0 && !node.op.is(Trait::Elementwise) && !node.op.is("Concat")))
        return std::nullopt;
      if (node.op.is("Clip") && i > 0) return std::nullopt;
      whole.inputs[i] = batched->second;
      if (!node.op.is(Trait::Elementwise) || shape->size() == result->size()) continue;
      // Broadcasting lines up the last axes, and would put this batch axis against another.
      Shape added(result->size() - shape->size());
      std::iota(added.begin(), added.end(), 1);
      whole.inputs[i] = patch_.with_axes("Unsqueeze", batched->second, added);
    }
    if (node.op.is(Trait::Reduces) || node.op.is("Squeeze") || node.op.is("Unsqueeze"))
      return with_shifted_axes(node, whole.input(0));
    if (!node.op.is(Trait::Elementwise) && !shift_arguments(node, whole)) return std::nullopt;
    return patch_.add(whole.op, whole.inputs, 1)[0];
  }

  std::optional<std::string> with_shifted_axes(const Node& node, const std::string& x) {
    std::optional<Shape> axes = c_.list(node, "axes", 1);
    if (axes && axes->empty() && node.op.is(Trait::Reduces) &&
        node.op.integer("noop_with_empty_axes") == 0) {
      axes->resize(c_.shape(node.input(0))->size());
      std::iota(axes->begin(), axes->end(), 0);
    }
    if (!axes || axes->empty()) return std::nullopt;
    return patch_.with_axes(node.op.type, x, shifted(*axes, node), node.op.attributes);
  }

  bool shift_arguments(const Node& node, Node& whole) {
    const Operation& op = node.op;
    if (op.is("MatMul")) return c_.shape(node.input(1)).value_or(Exprs()).size() == 2;
    const bool is_softmax = (op.is("Softmax") || op.is("LogSoftmax")) && op.opset >= 13;
    if (op.is("Concat") || op.is("Gather") || op.is("ArgMax") || op.is("ArgMin") || is_softmax) {
      whole.op.attributes["axis"] = shifted({op.integer("axis", is_softmax ? -1 : 0)}, node)[0];
      return true;
    }
    const auto in_front = [](Shape values) {
      values.insert(values.begin(), 0);
      return values;
    };
    if (op.is("Transpose")) {
      whole.op.attributes["perm"] =
          in_front(shifted(graph::transpose_order(op, c_.shape(node.input(0))->size()), node));
      return true;
    }
    if (auto target = op.is("Reshape") && op.integer("allowzero") == 0 ? c_.list(node, "shape", 1)
                                                                       : std::nullopt) {
      // Beside an empty batch, -1 could be anything.
      const std::optional<Shape> sample = c_.shapes.of(node.output()).fixed_shape();
      if (sample && element_count(*sample) > 0) target = sample;
      if (std::ranges::count(*target, -1) > 0 && trips_.may_be_zero()) return false;
      whole.inputs[1] = patch_.integers(in_front(*target));
      return true;
    }
    const Shape axes =
        op.is("Slice") && op.opset >= 10 ? c_.list(node, "axes", 3).value_or(Shape()) : Shape();
    if (axes.empty()) return false;
    const Shape moved = shifted(axes, node);
    whole.inputs[3] =
        patch_.constant(c_.dtype(node.input(3)), {std::ssize(moved)}, {moved.begin(), moved.end()});
    return true;
  }

  const Context& c_;
  const Node& loop_;
  const graph::Subgraph& body_;
  Patch patch_;
  Expr trips_;
  std::set<std::string> counters_;
  std::vector<std::string> samples_;  // What the body takes from a batch.
  std::set<std::string> varying_;     // What differs from iteration to iteration.
  // For some of those, the tensor that holds all iterations' values.
  std::map<std::string, std::string> batched_;
};

Rewrite batch_loop(const Context& c, const Node& node) {
  if (!node.op.is("Loop") || node.inputs.size() < 2 ||
      !c.shapes.trip_counts.contains(c.id_of(node)))
    return NoMatch{};
  if (node.subgraphs[0].inputs.size() != node.inputs.size()) return NoMatch{};
  return LoopBatcher(c, node).batch();
}

void note_kept_loops(const Outcome& outcome, Notes& notes) {
  for (const Refusal& refusal : outcome.result.refusals_of(kBatchLoops)) {
    notes.emplace_back(fmt::format("The Loop '{}' still goes through the samples one by one: {}.",
                                   refusal.node, refusal.why));
  }
}

}  // namespace

const Pass kBatchLoops{
    .name = "batch-loops",
    .summary = "Turns a Loop over the samples into operators on the whole batch.",
    .assumes = "the batch is not empty.",
    .propose = each_node<batch_loop>,
    .add_notes = note_kept_loops,
    .details = R"md(
The body may hold elementwise operators, reductions, Softmax, MatMul by a matrix, and slicing and
reshaping with constant arguments. None of its tensors may take over twice the bytes of a sample or
a result, since all iterations' would exist at once.
)md",
    .example = {18, R"(
g (float[N, 3] x) => (y) <int64 zero = {0}> {
  shape = Shape(x)
  count = Gather(shape, zero)
  y = Loop(count, "") <body = b (int64 i, bool go) => (bool next, float[3] shares) {
    next = Identity(go)
    sample = Gather(x, i)
    shares = Softmax<axis = 0>(sample)
  }>
}
)"}};

}  // namespace ortdiag::passes
