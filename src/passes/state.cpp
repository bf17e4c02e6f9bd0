#include "state.hpp"

#include <algorithm>

namespace ortdiag::passes {
namespace {

bool is_costly(const Context& c, const placement::PredictedCpuNode& cpu) {
  if (cpu.fallback.reason != placement::Reason::ShapeArithmetic) return true;
  const Node& node = c.graph.node(cpu.origin);
  const auto is_data = [&](const std::string& input) {
    return c.graph.inputs.contains(input) && !c.is_small(input);
  };
  return cpu.op_type == node.op.type && std::ranges::any_of(node.inputs, is_data);
}

int64_t count_costly_nodes(const Context& c) {
  return std::ranges::count_if(c.placed.cpu_nodes, [&](const placement::PredictedCpuNode& node) {
    return is_costly(c, node);
  });
}

bool declares_unproven_size(const Context& c, const std::string& output) {
  const graph::Value* declared = c.graph.value(output);
  if (!declared || !declared->shape) return false;
  const Exprs proven = c.shape(output).value_or(Exprs());
  for (size_t axis = 0; axis < declared->shape->size(); ++axis) {
    const std::optional<int64_t> size = (*declared->shape)[axis].length;
    if (size && (axis >= proven.size() || proven[axis] != *size)) return true;
  }
  return false;
}

bool is_stale_output(const Context& c, const std::string& output) {
  return !c.graph.uses(output).empty() && declares_unproven_size(c, output);
}

// Each output that is read and declares too much, and each Shape that follows from one.
int64_t count_stale_shape_risks(const Context& c) {
  const std::unordered_set<std::string_view> affected = find_stale_shapes(c);
  if (affected.empty()) return 0;
  const auto is_source = [&](const std::string& output) { return is_stale_output(c, output); };
  const auto reads_one = [&](const Node& node) {
    return node.op.is(Trait::ReadsShape) && affected.contains(node.input(0));
  };
  return std::ranges::count_if(c.graph.outputs, is_source) +
         std::ranges::count_if(c.graph.nodes(), reads_one);
}

}  // namespace

std::unordered_set<std::string_view> find_stale_shapes(const Context& c) {
  std::unordered_set<std::string_view> affected;
  for (const std::string& output : c.graph.outputs) {
    if (is_stale_output(c, output)) affected.insert(output);
  }
  if (affected.empty()) return {};
  const auto is_affected = [&](const std::string& tensor) { return affected.contains(tensor); };
  for (const Node& node : c.graph.nodes()) {
    if (std::ranges::none_of(node.inputs, is_affected)) continue;
    affected.insert(node.outputs.begin(), node.outputs.end());
    affected.erase("");
  }
  return affected;
}

State::State(const graph::Graph* borrowed, graph::Graph made, const Options& options)
    : own(std::move(made)),
      graph(borrowed ? *borrowed : own),
      shapes(graph::infer_shapes_assuming(graph, options.assumed)),
      placed(placement::predict(graph, shapes, *options.release)),
      context{{graph, shapes}, placed, options},
      costly_cpu_nodes(count_costly_nodes(context)),
      stale_shape_risks(count_stale_shape_risks(context)) {}

const std::optional<Cost>& State::cost() const {
  const auto& estimate = context.options.services.estimate;
  if (!has_estimated_ && estimate) cost_ = estimate(graph);
  has_estimated_ = true;
  return cost_;
}

}  // namespace ortdiag::passes
