// A Loop of a few iterations -> its body, once for each. The other passes can then fold what
// depends on the counter.
#include <algorithm>

#include "context.hpp"
#include "ortdiag/graph/signature.hpp"

namespace ortdiag::passes {
namespace {

constexpr int64_t kMostIterations = 16;
constexpr int64_t kMostNodes = 1024;

class Unroller {
 public:
  Unroller(const Context& c, const Node& loop) : c_(c), loop_(loop), patch_(c.patch(loop)) {}

  Rewrite unroll(int64_t iterations) {
    const graph::Subgraph& body = loop_.subgraphs.at(0);
    std::vector<std::string> results(loop_.inputs.begin() + 2, loop_.inputs.end());
    const size_t carried = results.size();
    std::vector<std::vector<std::string>> stacked(body.outputs.size() - 1 - carried);
    for (int64_t i = 0; i < iterations; ++i) {
      names_[body.inputs.at(0)] = patch_.integers({i}, true);
      names_[body.inputs.at(1)] = patch_.scalar(DType::Bool, 1);
      for (size_t k = 0; k < carried; ++k) names_[body.inputs.at(2 + k)] = results[k];
      if (!copy_subgraph(loop_, 0) || truth_of(body.outputs[0]) != true) return NoMatch{};
      for (size_t k = 0; k < carried; ++k) results[k] = name_of(body.outputs[1 + k]);
      for (size_t k = 0; k < stacked.size(); ++k)
        stacked[k].push_back(
            patch_.with_axes("Unsqueeze", name_of(body.outputs[1 + carried + k]), {0}));
    }
    for (const std::vector<std::string>& parts : stacked)
      results.push_back(patch_.add("Concat", parts, {{"axis", int64_t{0}}}));
    return patch_.gives(results);
  }

 private:
  std::string name_of(const std::string& tensor) const {
    const auto found = names_.find(tensor);
    return found == names_.end() ? tensor : found->second;
  }

  const Tensor* value_of(const std::string& tensor) const {
    const std::string name = name_of(tensor);
    for (const auto& [made, constant] : patch_.constants) {
      if (made == name) return constant->read();
    }
    return c_.is_small(name) ? c_.constant(name) : nullptr;
  }

  std::optional<bool> truth_of(const std::string& tensor) const {
    const Tensor* value = value_of(tensor);
    return value && value->view().count() == 1 ? std::optional(element(value->view(), 0) != 0)
                                               : std::nullopt;
  }

  bool copy_subgraph(const Node& parent, size_t branch) {
    return std::ranges::all_of(nodes_of(c_.graph, c_.id_of(parent), branch),
                               [&](NodeId id) { return copy(c_.graph.node(id)); });
  }

  // Conditions follow from the counter by such nodes.
  std::optional<std::vector<Tensor>> evaluate(const Node& node) const {
    const bool is_shape_arithmetic =
        node.op.is(Trait::Elementwise) || node.op.is(Trait::View) || node.op.is(Trait::Extracts);
    if (!is_shape_arithmetic) return std::nullopt;
    std::vector<const Tensor*> inputs;
    for (const std::string& input : node.inputs) {
      if (!inputs.emplace_back(value_of(input))) return std::nullopt;
    }
    return c_.options.services.evaluate(c_.shapes.typed(node), inputs);
  }

  bool copy(const Node& node) {
    std::vector<std::string> results;
    if (node.op.is("If")) {
      const std::optional<bool> condition = truth_of(node.input(0));
      if (!condition || !copy_subgraph(node, node.branch_for(*condition))) return false;
      for (const std::string& output : node.subgraphs[node.branch_for(*condition)].outputs)
        results.push_back(name_of(output));
    } else if (!is_pure(node) || std::ranges::count(node.outputs, "") > 0) {
      return false;
    } else if (node.op.is("Identity")) {
      results = {name_of(node.input(0))};
    } else if (std::optional<std::vector<Tensor>> values = evaluate(node)) {
      for (Tensor& value : *values) results.push_back(patch_.constant(std::move(value)));
    } else {
      std::vector<std::string> inputs = node.inputs;
      for (std::string& input : inputs) input = name_of(input);
      results = patch_.add(node.op, inputs, node.outputs.size());
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (!node.outputs[i].empty()) names_[node.outputs[i]] = results.at(i);
    }
    return true;
  }

  const Context& c_;
  const Node& loop_;
  Patch patch_;
  std::unordered_map<std::string, std::string> names_;  // Of the body's tensors, in this iteration.
};

Rewrite unroll_short_loop(const Context& c, const Node& loop) {
  if (!loop.op.is("Loop") || loop.inputs.size() < 2) return NoMatch{};
  const double iterations = c.number(loop.input(0)).value_or(0);
  const bool starts = loop.input(1).empty() || c.number(loop.input(1)) == 1.0;
  const auto body_nodes = static_cast<double>(c.graph.end_of(c.id_of(loop)) - c.id_of(loop));
  if (!starts || iterations < 1 || iterations > kMostIterations ||
      iterations * body_nodes > kMostNodes)
    return NoMatch{};
  // ONNX Runtime gives the counter an axis if the body declares one.
  const graph::Value* counter = c.graph.value(loop.subgraphs.at(0).inputs.at(0));
  const graph::Value* condition = c.graph.value(loop.subgraphs[0].inputs.at(1));
  const auto has_axes = [](const graph::Value* value) {
    return value && value->shape && !value->shape->empty();
  };
  if (has_axes(counter) || has_axes(condition)) return NoMatch{};
  return Unroller(c, loop).unroll(static_cast<int64_t>(iterations));
}

}  // namespace

const Pass kUnroll{.name = "unroll",
                   .summary = "Unrolls a Loop of up to 16 iterations whose course is known.",
                   .goal = Goal::FindKernels,
                   .propose = each_node<unroll_short_loop>,
                   .details = R"md(
The counter may choose branches. The result has at most 1,024 nodes for each Loop.
)md",
                   .example = {18, R"(
g (float[3] x) => (y) <int64 two = {2}, bool go = {1}> {
  y = Loop(two, go, x) <body = b (int64 i, bool keep, float[3] a) => (bool again, float[3] next) {
    again = Identity(keep)
    next = Tanh(a)
  }>
}
)"}};

}  // namespace ortdiag::passes
