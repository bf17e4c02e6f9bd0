#include "thresholds.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ortdiag/graph/match.hpp"

namespace ortdiag::verify {
namespace {

using graph::Expr;
using graph::Node;
using inputs::Fill;

constexpr int64_t kLargestThreshold = 1 << 16;

template <class T>
void add_once(std::vector<T>& list, T item) {
  if (std::ranges::count(list, item) == 0) list.push_back(std::move(item));
}

// The differences between two operands that are sizes. A comparison flips with their sign.
graph::Exprs gaps_in(const Node& node, const graph::Shapes& shapes) {
  if (!node.op.is(Trait::Compares) && !node.op.is("Min") && !node.op.is("Max")) return {};
  const auto& left = shapes.of(node.input(0)).elements;
  const auto& right = shapes.of(node.input(1)).elements;
  if (!left || !right || left->empty() || right->empty()) return {};
  const auto value_of = [](const graph::Element& element) {
    const std::optional<double> number = element.number();
    if (number && std::abs(*number) < 1e15) return Expr(std::llround(*number));
    return element.scale == 1 ? element.whole : Expr::unknown();
  };
  graph::Exprs gaps;
  for (size_t i = 0; i < std::max(left->size(), right->size()); ++i)
    gaps.push_back(value_of((*left)[i % left->size()]) - value_of((*right)[i % right->size()]));
  return gaps;
}

// The least size at which the gap has another sign than at 1.
std::optional<int64_t> find_flip(const Expr& gap, uint64_t symbol) {
  const auto sign_at = [&](int64_t size) {
    return gap.with(symbol, size).constant().value_or(0) <=> 0;
  };
  const auto sizes = std::views::iota(int64_t{1}, kLargestThreshold);
  const auto flip = std::ranges::partition_point(
      sizes, [&, first = sign_at(1)](int64_t size) { return sign_at(size) == first; });
  return flip == sizes.end() ? std::nullopt : std::optional(*flip);
}

struct Origin {
  std::string input;
  bool is_reduced = false;
};

// The input whose values a tensor holds, or sums up.
std::optional<Origin> trace_to_input(const graph::Graph& graph, std::string tensor) {
  constexpr int kMostSteps = 8;
  bool is_reduced = false;
  for (int step = 0; step < kMostSteps; ++step) {
    const std::optional<graph::NodeId> producer = graph.producer(tensor);
    if (!producer) break;
    const Node& node = graph.node(*producer);
    const Operation& op = node.op;
    const bool passes_on = op.is(Trait::View) || op.is(Trait::Moves) || op.is("Abs");
    if (!passes_on && !op.is(Trait::Reduces) && !op.is(Trait::Extracts)) break;
    is_reduced = is_reduced || !passes_on;
    tensor = node.input(0);
  }
  if (!graph.inputs.contains(tensor)) return std::nullopt;
  return Origin{tensor, is_reduced};
}

std::vector<Fill> fills_around(double number, const Origin& origin, const graph::Shapes& shapes) {
  const std::optional<graph::Exprs>& shape = shapes.of(origin.input).shape;
  const bool is_one_value = shape && graph::product(*shape).least() <= 1 && shape->size() <= 1;
  if (!origin.is_reduced && !is_one_value) return {{number, Fill::Side::Mixed}};
  return {{number, Fill::Side::At}, {number, Fill::Side::Above}, {number, Fill::Side::Below}};
}

}  // namespace

std::vector<std::pair<std::string, int64_t>> threshold_sizes(const graph::Graph& graph,
                                                             const graph::Shapes& shapes,
                                                             std::span<const inputs::Feed> feeds) {
  std::map<uint64_t, std::pair<std::string, int64_t>> by_symbol;
  for (const graph::InputAxis& open : graph::open_axes(graph)) {
    const inputs::Feed& feed = *std::ranges::find(feeds, open.input, &inputs::Feed::name);
    by_symbol[open.symbol()] = {graph::label_of(graph, open), feed.tensor.shape.at(open.axis)};
  }
  std::vector<std::pair<std::string, int64_t>> sizes;
  const auto try_around_flip = [&](const Expr& gap, uint64_t symbol) {
    if (!by_symbol.contains(symbol)) return;
    const Expr alone = gap.substitute([&](uint64_t id, const Expr& itself) {
      return id != symbol && by_symbol.contains(id) ? by_symbol[id].second : itself;
    });
    const std::optional<int64_t> flip = find_flip(alone, symbol);
    for (int64_t offset = -1; flip && offset <= 1; ++offset)
      add_once(sizes, {by_symbol[symbol].first, *flip + offset});
  };
  for (const Node& node : graph.nodes()) {
    for (const Expr& gap : gaps_in(node, shapes)) {
      for (const uint64_t symbol : gap.symbols()) try_around_flip(gap, symbol);
    }
  }
  return sizes;
}

std::vector<std::pair<std::string, Fill>> threshold_values(const graph::Graph& graph,
                                                           const graph::Shapes& shapes) {
  const graph::Matcher matcher{graph, shapes};
  std::vector<std::pair<std::string, Fill>> values;
  const auto try_around = [&](const std::string& tensor, std::optional<double> number) {
    const std::optional<Origin> origin = trace_to_input(graph, tensor);
    if (!origin || !number || !(std::abs(*number) < 1e15)) return;
    if (graph.value(origin->input)->dtype == DType::Bool) {
      add_once(values, {origin->input, {0}});
      return;
    }
    for (const Fill& fill : fills_around(*number, *origin, shapes))
      add_once(values, {origin->input, fill});
  };
  for (const Node& node : graph.nodes()) {
    const bool tests_for_zero =
        node.op.is("If") || (node.op.is("Cast") && matcher.dtype(node.output()) == DType::Bool);
    if (tests_for_zero) try_around(node.input(0), 0);
    if (!node.op.is(Trait::Compares)) continue;
    try_around(node.input(0), matcher.number(node.input(1)));
    try_around(node.input(1), matcher.number(node.input(0)));
  }
  return values;
}

std::vector<int64_t> sizes_in_constants(const graph::Graph& graph, const graph::Shapes& shapes) {
  const graph::Matcher matcher{graph, shapes};
  std::vector<int64_t> sizes;
  for (const Node& node : graph.nodes()) {
    double unit = 1;
    if (node.op.is("TopK")) {
      const auto from_attribute = static_cast<double>(node.op.integer("k"));
      unit += matcher.number(node.input(1)).value_or(from_attribute);
    } else if (node.op.is("Reshape")) {
      for (const Expr& size : shapes.of(node.input(1)).integers().value_or(graph::Exprs()))
        unit *= std::max(size.least(), 1.0);
    }
    if (!(unit > 1 && unit < INT32_MAX)) continue;
    add_once(sizes, static_cast<int64_t>(unit));
    add_once(sizes, static_cast<int64_t>(2 * unit));
  }
  return sizes;
}

}  // namespace ortdiag::verify
