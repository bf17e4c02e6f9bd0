#include "forced_sizes.hpp"

#include <algorithm>

#include "ortdiag/graph/match.hpp"

namespace ortdiag::inputs {
namespace {

using graph::Expr;
using graph::Exprs;

class Finder {
 public:
  Finder(const graph::Graph& graph, const graph::Shapes& shapes) : m_{graph, shapes} {}

  // By the symbol of an input's axis.
  std::map<uint64_t, int64_t> find() && {
    for (const graph::Node& node : m_.graph.nodes()) {
      if (node.op.is("Concat")) visit_concat(node);
      if (node.op.is(Trait::Elementwise)) visit_broadcast(node);
      if (node.op.is("MatMul")) visit_product(node);
      if (node.op.is(Trait::Attention)) visit_attention(node);
    }
    return std::move(forced_);
  }

 private:
  // Only a size that is an input's own, with no arithmetic on it, is followed.
  void equate(const Expr& a, const Expr& b) {
    for (const auto& [open, fixed] : {std::pair(&a, &b), std::pair(&b, &a)}) {
      const std::optional<int64_t> size = fixed->constant();
      const std::set<uint64_t> symbols = size ? open->symbols() : std::set<uint64_t>();
      if (symbols.size() != 1) continue;
      const uint64_t symbol = *symbols.begin();
      if (open->with(symbol, *size) == *size && open->with(symbol, *size + 1) == *size + 1)
        forced_.emplace(symbol, *size);
    }
  }

  void visit_concat(const graph::Node& node) {
    const std::optional<Exprs>& first = m_.shape(node.input(0));
    for (const std::string& input : node.inputs) {
      const std::optional<Exprs>& other = m_.shape(input);
      if (!first || !other || first->size() != other->size()) continue;
      const int64_t joined = node.op.integer("axis");
      for (int64_t axis = 0; axis < std::ssize(*first); ++axis) {
        if (axis != joined && axis != joined + std::ssize(*first))
          equate((*first)[axis], (*other)[axis]);
      }
    }
  }

  // A size of 1 would broadcast too, but is never what was meant.
  void visit_broadcast(const graph::Node& node) {
    const std::optional<Exprs>& a = m_.shape(node.input(0));
    const std::optional<Exprs>& b = m_.shape(node.input(1));
    for (size_t back = 1; a && b && back <= std::min(a->size(), b->size()); ++back) {
      const Expr& left = (*a)[a->size() - back];
      const Expr& right = (*b)[b->size() - back];
      if (left != 1 && right != 1) equate(left, right);
    }
  }

  void visit_product(const graph::Node& node) {
    const std::optional<Exprs>& a = m_.shape(node.input(0));
    const std::optional<Exprs>& b = m_.shape(node.input(1));
    if (a && b && !a->empty() && b->size() > 1) equate(a->back(), (*b)[b->size() - 2]);
  }

  // A cache is [batch, heads, sequence, head size].
  void visit_attention(const graph::Node& node) {
    const bool is_grouped = node.op.type == "GroupQueryAttention";
    const std::optional<Exprs>& result = m_.shape(node.output());
    const int64_t heads = node.op.integer("num_heads");
    if ((!is_grouped && node.op.type != "MultiHeadAttention") || !result || result->size() != 3 ||
        heads < 1)
      return;
    const size_t first_past = is_grouped ? 3 : 6;
    for (const size_t input : {first_past, first_past + 1}) {
      const std::optional<Exprs>& cache = m_.shape(node.input(input));
      if (!cache || cache->size() != 4) continue;
      equate((*cache)[1], node.op.integer("kv_num_heads", heads));
      equate((*cache)[3], floor_div(result->back(), heads));
    }
  }

  graph::Matcher m_;
  std::map<uint64_t, int64_t> forced_;
};

}  // namespace

std::map<std::pair<std::string, size_t>, int64_t> find_forced_sizes(const graph::Graph& graph) {
  const graph::Shapes shapes = graph::infer_shapes(graph);
  const std::map<uint64_t, int64_t> by_symbol = Finder(graph, shapes).find();
  std::map<std::pair<std::string, size_t>, int64_t> by_axis;
  for (const std::string& input : graph.inputs) {
    const Exprs shape = shapes.of(input).shape.value_or(Exprs());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      for (const uint64_t symbol : shape[axis].symbols()) {
        if (const auto forced = by_symbol.find(symbol); forced != by_symbol.end())
          by_axis[{input, axis}] = forced->second;
      }
    }
  }
  return by_axis;
}

}  // namespace ortdiag::inputs
