#include "ortdiag/graph/size_assumptions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ortdiag/graph/expr.hpp"

namespace ortdiag::graph {
namespace {

// Each step along such an axis holds only a few measurements, so millions of steps are common.
bool counts_samples(const Value& input, size_t axis) {
  constexpr double kMostChannels = 16;
  if (input.dtype == DType::Int64 || input.dtype == DType::Int32) return false;
  const std::vector<Dim>& dims = input.shape.value();
  double channels = 1;
  for (size_t other = 0; other < dims.size(); ++other) {
    const bool may_be_batch = other == 0;
    if (other != axis && !dims[other].length && !may_be_batch) return false;
    channels *= static_cast<double>(dims[other].length.value_or(1));
  }
  return channels < kMostChannels;
}

// An input that the model appends to is a cache, which starts empty.
bool is_appended_to(const Graph& graph, const InputAxis& open) {
  const auto axis = static_cast<int64_t>(open.axis);
  const int64_t rank = std::ssize(graph.value(open.input)->shape.value());
  return std::ranges::any_of(graph.uses(open.input), [&](const Use& use) {
    const Operation& op = graph.node(use.node).op;
    if (!op.is("Concat")) return op.is(Trait::Attention) && use.input > 2;
    return op.integer("axis") == axis || op.integer("axis") == axis - rank;
  });
}

}  // namespace

uint64_t InputAxis::symbol() const { return mix_hash(std::hash<std::string>()(input), axis); }

std::vector<InputAxis> open_axes(const Graph& graph) {
  std::vector<InputAxis> axes;
  for (const std::string& input : graph.inputs) {
    const Value& value = *graph.value(input);
    if (!value.shape || value.kind != ValueKind::Tensor) continue;
    for (size_t axis = 0; axis < value.shape->size(); ++axis) {
      if (!(*value.shape)[axis].length) axes.push_back({input, axis});
    }
  }
  return axes;
}

std::string label_of(const Graph& graph, const InputAxis& axis) {
  const std::string& name = graph.value(axis.input)->shape.value().at(axis.axis).symbol;
  return name.empty() || name == "?" ? fmt::format("{}[{}]", axis.input, axis.axis) : name;
}

SizeAssumptions usual_assumptions(const Graph& graph) {
  constexpr int64_t kMostSamples = 1 << 30;
  SizeAssumptions usual;
  for (const InputAxis& open : open_axes(graph)) {
    const bool is_long = counts_samples(*graph.value(open.input), open.axis);
    if (!is_appended_to(graph, open)) usual.not_empty.insert(open);
    usual.at_most[open] = is_long ? kMostSamples : kUsualLongestAxis;
  }
  return usual;
}

}  // namespace ortdiag::graph
