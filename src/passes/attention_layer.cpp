#include "attention_layer.hpp"

#include <algorithm>
#include <cmath>

#include "masks.hpp"
#include "ortdiag/graph/patterns.hpp"
#include "ortdiag/graph/traits.hpp"

namespace ortdiag::passes {
namespace {

std::string odd_step_in_words(const Node& node) {
  return "its scores are used by a " + node.op.type +
         " in a way that no fused operator has, or with a mask whose sizes may not fit theirs";
}

const Node* maker_of(const Context& c, const std::string& tensor) {
  const std::optional<NodeId> id = c.graph.producer(tensor);
  return id ? &c.graph.node(*id) : nullptr;
}

// The operand and the factor, if the node multiplies or divides by one number.
std::optional<std::pair<std::string, double>> scaling_of(const Context& c, const Node& node) {
  for (size_t side = 0; side < (node.op.is("Mul") ? 2 : 1); ++side) {
    const std::optional<double> number = c.number(node.input(1 - side));
    const bool scales =
        (node.op.is("Mul") || node.op.is("Div")) && c.same_shape(node.input(side), node.output());
    if (scales && number > 0.0 && std::isfinite(*number))
      return {{node.input(side), node.op.is("Mul") ? *number : 1 / *number}};
  }
  return std::nullopt;
}

Exprs permuted(const Exprs& shape, const Shape& order) {
  Exprs result;
  for (const int64_t axis : order) result.push_back(shape.at(axis));
  return result;
}

// The dynamo exporter swaps the last two axes with the first two merged into one. Gives the tensor
// before that.
std::optional<std::string> before_merged_swap(const Context& c, const Node& split) {
  const Node* swap = split.op.is("Reshape") ? c.made_by(split.input(0), "Transpose") : nullptr;
  const Node* merge = swap && swap->op.integers("perm") == Shape{0, 2, 1}
                          ? c.made_by(swap->input(0), "Reshape")
                          : nullptr;
  if (!merge || !c.shape(merge->input(0)) || !c.shape(merge->output())) return std::nullopt;
  const Exprs& before = *c.shape(merge->input(0));
  const Exprs& merged = *c.shape(merge->output());
  if (before.size() != 4 || merged.size() != 3 || merged[1] != before[2] || merged[2] != before[3])
    return std::nullopt;
  return c.shape(split.output()) == permuted(before, {0, 1, 3, 2}) ? std::optional(merge->input(0))
                                                                   : std::nullopt;
}

void find_flat_form(const Context& c, Heads& heads, bool may_scale) {
  const Node* split =
      heads.order == Shape{0, 2, 1, 3} ? c.made_by(heads.tensor, "Reshape") : nullptr;
  if (!split || c.shape(split->input(0)) !=
                    Exprs{heads.shape[0], heads.shape[2], heads.shape[1] * heads.shape[3]})
    return;
  heads.flat = split->input(0);
  const Node* before = may_scale ? maker_of(c, heads.flat) : nullptr;
  if (const auto scaling = before ? scaling_of(c, *before) : std::nullopt)
    std::tie(heads.flat, heads.flat_scale) = *scaling;
}

// Grouped heads are repeated by Unsqueeze, Expand and Reshape. Gives the tensor before that.
std::optional<std::string> before_repeat(const Context& c, const Heads& heads) {
  const Node* merge =
      std::ranges::is_sorted(heads.order) ? c.made_by(heads.tensor, "Reshape") : nullptr;
  const Node* expand = merge ? c.made_by(merge->input(0), "Expand") : nullptr;
  const Node* split = expand ? maker_of(c, expand->input(0)) : nullptr;
  if (!split || !split->op.is(Trait::View) || !c.shape(split->input(0))) return std::nullopt;
  const Exprs& shared = *c.shape(split->input(0));
  if (shared.size() != 4 || !shared[1].constant()) return std::nullopt;
  const Exprs& all = heads.shape;
  const bool repeats = c.shape(split->output()) == Exprs{all[0], shared[1], 1, all[2], all[3]} &&
                       c.shape(expand->output()) ==
                           Exprs{all[0], shared[1], floor_div(all[1], shared[1]), all[2], all[3]};
  return repeats && shared == Exprs{all[0], shared[1], all[2], all[3]}
             ? std::optional(split->input(0))
             : std::nullopt;
}

Memory trace_memory(const Context& c, const std::string& tensor, const Shape& order,
                    double* scale) {
  Memory memory{trace_heads(c, tensor, order, scale)};
  memory.fresh = memory.whole;
  if (const auto shared = before_repeat(c, memory.whole))
    memory.fresh = trace_heads(c, *shared, {0, 1, 2, 3}, nullptr);
  const Node* joined = std::ranges::is_sorted(memory.fresh.order)
                           ? c.made_by(memory.fresh.tensor, "Concat")
                           : nullptr;
  const auto has_four_axes = [&](const std::string& part) {
    return c.shape(part) && c.shape(part)->size() == 4;
  };
  if (!joined || joined->inputs.size() != 2 || resolve_axis(joined->op.integer("axis"), 4) != 2 ||
      !std::ranges::all_of(joined->inputs, has_four_axes))
    return memory;
  memory.cache = joined;
  memory.fresh = trace_heads(c, joined->input(1), {0, 1, 2, 3}, nullptr);
  return memory;
}

class SpelledLayer {
 public:
  SpelledLayer(const Context& c, const graph::AttentionCore& core, const Node& softmax)
      : c_(c), core_(core), softmax_(softmax) {}

  std::variant<NoMatch, Declined, AttentionLayer> match() && {
    const Node& first = c_.graph.node(core_.scores);
    const Node& last = c_.graph.node(core_.context);
    const std::optional<Exprs>& shape = c_.shape(softmax_.input(0));
    if (!first.op.is("MatMul") || !last.op.is("MatMul") || !softmax_.op.is("Softmax") ||
        first.parent != last.parent)
      return NoMatch{};
    if (!shape ||
        resolve_axis(softmax_.op.integer("axis", c_.opset() < 13 ? 1 : -1), shape->size()) + 1 !=
            shape->size())
      return NoMatch{};
    if (c_.dtype(first.output()) != c_.dtype(last.output()))
      return Declined{"its two products have different types"};

    std::string tensor = first.output();
    while (tensor != softmax_.input(0)) {
      const Node* node = c_.only_reader(tensor);
      if (!node) return Declined{"its scores are used elsewhere too"};
      if (!take_score_step(*node, tensor)) return Declined{odd_step_in_words(*node)};
      tensor = node->output();
    }
    for (tensor = softmax_.output(); tensor != last.input(0);) {
      const Node* node = next_weight_step(tensor);
      if (!node)
        return Declined{"its weights are used elsewhere, or in a way that no fused operator has"};
      tensor = node->output();
    }
    if (c_.only_reader(tensor) != &last) return Declined{"its weights are an output too"};
    layer_.last = &last;
    layer_.nodes = core_.between;
    layer_.nodes.push_back(core_.scores);
    return trace_operands(first, last);
  }

 private:
  bool is_float_cast(const Node& node) const {
    return node.op.is("Cast") && is_floating(c_.dtype(node.output()));
  }

  // Older code has the batch and the heads as one axis, but for the mask.
  bool regroups(const Node& node) const {
    const std::optional<Exprs>& from = c_.shape(node.input(0));
    const std::optional<Exprs>& to = c_.shape(node.output());
    return node.op.is("Reshape") && from && to && from->size() >= 3 && to->size() >= 3 &&
           std::equal(from->end() - 2, from->end(), to->end() - 2);
  }

  bool take_score_step(const Node& node, const std::string& scores) {
    if (is_float_cast(node) || regroups(node)) return true;
    if (const auto scaling = scaling_of(c_, node)) {
      layer_.scale *= scaling->second;
      return layer_.terms.empty();
    }
    if (!c_.same_shape(scores, node.output())) return false;
    if (c_.shape(scores)->size() == 4) masked_shape_ = *c_.shape(scores);
    has_flat_term_ = has_flat_term_ || c_.shape(scores)->size() != 4;
    if (node.op.is("Add") && node.input(0) != node.input(1)) {
      layer_.terms.push_back({Context::other_input(node, scores)});
      return true;
    }
    const bool keeps_if = node.input(1) == scores;
    const std::optional<double> fill =
        node.op.is("Where") ? c_.number(node.input(keeps_if ? 2 : 1)) : std::nullopt;
    if (!fill || *fill > kHidingScore) return false;
    layer_.terms.push_back({node.input(0), keeps_if, *fill});
    return true;
  }

  const Node* next_weight_step(const std::string& weights) {
    if (const Node* node = c_.only_reader(weights))
      return is_float_cast(*node) || regroups(*node) ? node : nullptr;
    // PyTorch turns the NaN of a row that is all masked into zeros.
    const std::span<const graph::Use> uses = c_.graph.uses(weights);
    if (uses.size() != 2 || c_.graph.is_output(weights) ||
        !c_.graph.node(uses[0].node).op.is("IsNaN"))
      return nullptr;
    const Node* guard = c_.next(&c_.graph.node(uses[0].node), "Where");
    if (guard != &c_.graph.node(uses[1].node) || guard->input(2) != weights ||
        c_.number(guard->input(1)) != 0.0)
      return nullptr;
    layer_.zeroes_empty_rows = true;
    return guard;
  }

  // An operand of rank 3 has no tensor of rank 4 yet. It keeps its own, and `order` is empty or
  // swaps two axes.
  Heads merged_heads(std::string tensor, bool is_swapped, double* scale) const {
    for (const Node* node = maker_of(c_, tensor); node; node = maker_of(c_, tensor)) {
      const auto scaling = scale ? scaling_of(c_, *node) : std::nullopt;
      if (!scaling && (!node->op.is("Transpose") || node->op.integers("perm") != Shape{0, 2, 1}))
        break;
      tensor = scaling ? scaling->first : node->input(0);
      if (scaling) *scale *= scaling->second;
      if (!scaling) is_swapped = !is_swapped;
    }
    Exprs shape = *c_.shape(tensor);
    if (is_swapped) std::swap(shape[1], shape[2]);
    const Node* merge = c_.made_by(tensor, "Reshape");
    if (merge && regroups(*merge) && c_.shape(merge->input(0))->size() == 4)
      return trace_heads(c_, merge->input(0), is_swapped ? Shape{0, 1, 3, 2} : Shape{0, 1, 2, 3},
                         scale);
    return {.tensor = tensor,
            .order = is_swapped ? Shape{0, 2, 1} : Shape{0, 1, 2},
            .shape = {shape[0], 1, shape[1], shape[2]},
            .flat = is_swapped ? "" : tensor};
  }

  std::variant<NoMatch, Declined, AttentionLayer> trace_operands(const Node& first,
                                                                 const Node& last) {
    const std::array operands{first.input(0), first.input(1), last.input(1)};
    const auto all_have_rank = [&](size_t rank) {
      return std::ranges::all_of(operands, [&](const std::string& x) {
        return c_.shape(x) && c_.shape(x)->size() == rank;
      });
    };
    if (all_have_rank(4)) {
      layer_.queries = trace_heads(c_, operands[0], {0, 1, 2, 3}, &layer_.scale);
      layer_.keys = trace_memory(c_, operands[1], {0, 1, 3, 2}, &layer_.scale);
      layer_.values = trace_memory(c_, operands[2], {0, 1, 2, 3}, nullptr);
    } else if (all_have_rank(3)) {
      layer_.queries = merged_heads(operands[0], false, &layer_.scale);
      layer_.keys.fresh = layer_.keys.whole = merged_heads(operands[1], true, &layer_.scale);
      layer_.values.fresh = layer_.values.whole = merged_heads(operands[2], false, nullptr);
    } else {
      return Declined{"its operands do not all have 3 or 4 axes"};
    }
    // A term of rank 3 has the batch and the heads as one axis, unless it is the same for all.
    const auto is_shared = [&](const ScoreTerm& term) {
      const std::optional<Exprs>& shape = c_.shape(term.tensor);
      return shape && (shape->size() < 3 || (shape->size() == 3 && shape->front() == 1));
    };
    const bool fits_heads = !masked_shape_ || masked_shape_ == layer_.scores();
    const bool has_one_head = layer_.queries.shape[1] == 1;
    if (!fits_heads ||
        (has_flat_term_ &&
         (masked_shape_ || (!has_one_head && !std::ranges::all_of(layer_.terms, is_shared)))))
      return Declined{"its mask has another layout than its heads"};
    return std::move(layer_);
  }

  const Context& c_;
  const graph::AttentionCore& core_;
  const Node& softmax_;
  AttentionLayer layer_;
  std::optional<Exprs> masked_shape_;
  bool has_flat_term_ = false;
};

std::variant<NoMatch, Declined, AttentionLayer> match_standard(const Context& c, const Node& node) {
  const auto is_split = [&](size_t input) {
    return c.shape(node.input(input)) && c.shape(node.input(input))->size() == 4;
  };
  const bool is_plain =
      node.inputs.size() <= 4 && node.outputs.size() == 1 && node.op.real("softcap", 0) == 0;
  if (!is_split(0) || !is_split(1) || !is_split(2) || !is_plain) return NoMatch{};
  const std::optional<int64_t> head_size = c.shape(node.input(0))->back().constant();
  if (!head_size) return NoMatch{};
  AttentionLayer layer{
      .scale = node.op.real("scale", 1 / std::sqrt(static_cast<float>(*head_size))),
      .is_causal = node.op.integer("is_causal") != 0,
      .zeroes_empty_rows = true,
      .last = &node};
  layer.queries = trace_heads(c, node.input(0), {0, 1, 2, 3}, &layer.scale);
  layer.keys = trace_memory(c, node.input(1), {0, 1, 2, 3}, &layer.scale);
  layer.values = trace_memory(c, node.input(2), {0, 1, 2, 3}, nullptr);
  // With no cache among its inputs, it lines the first query up with the first key.
  if (layer.is_causal && layer.queries.shape[2] != layer.keys.whole.shape[2]) return NoMatch{};
  const std::string& mask = node.input(3);
  if (mask.empty()) return layer;
  if (!c.shape(mask) || c.shape(mask)->empty() ||
      c.shape(mask)->back() != layer.keys.whole.shape[2])
    return NoMatch{};
  layer.terms = {c.dtype(mask) == DType::Bool ? ScoreTerm{mask, true, -INFINITY} : ScoreTerm{mask}};
  return layer;
}

}  // namespace

Heads trace_heads(const Context& c, const std::string& tensor, const Shape& order, double* scale) {
  Heads heads{tensor, order, permuted(*c.shape(tensor), order)};
  const auto turn = [&](const Shape& earlier, const std::string& before) {
    for (int64_t& axis : heads.order) axis = earlier.at(axis);
    heads.tensor = before;
  };
  while (const Node* node = maker_of(c, heads.tensor)) {
    if (const auto scaling = scale ? scaling_of(c, *node) : std::nullopt) {
      heads.tensor = scaling->first;
      *scale *= scaling->second;
    } else if (node->op.is("Transpose")) {
      turn(graph::transpose_order(node->op, 4), node->input(0));
    } else if (const std::optional<std::string> before = before_merged_swap(c, *node)) {
      turn({0, 1, 3, 2}, *before);
    } else {
      break;
    }
  }
  find_flat_form(c, heads, scale != nullptr);
  return heads;
}

std::variant<NoMatch, Declined, AttentionLayer> match_attention_layer(const Context& c,
                                                                      const Node& anchor) {
  if (anchor.op.is("Attention")) return match_standard(c, anchor);
  const std::optional<graph::AttentionCore> core =
      graph::match_attention_core(c.graph, c.shapes, c.id_of(anchor));
  if (!core) return NoMatch{};
  return SpelledLayer(c, *core, anchor).match();
}

}  // namespace ortdiag::passes
