// Softmax(Q K) V -> one operator that keeps the scores on the chip, and takes over the projections,
// the mask and the cache where it can.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "attention_layer.hpp"
#include "masks.hpp"
#include "ortdiag/core/text.hpp"
#include "projection.hpp"

namespace ortdiag::passes {
namespace {

// The releases from which a bias may broadcast, and MultiHeadAttention can be causal.
constexpr int kFirstReleaseWithMasks = 20;
constexpr int64_t kLargestAttentionBatch = 65'535;
// Packed weights are held in memory until they are written.
constexpr double kMostPackedBytes = 16 << 20;

bool all_are_fixed(const Heads& heads) {
  return heads.shape[1].constant() && heads.shape[3].constant();
}

const char* find_misfit(const Context& c, const AttentionLayer& layer) {
  const Exprs& queries = layer.queries.shape;
  const Exprs& keys = layer.keys.whole.shape;
  const Exprs& values = layer.values.whole.shape;
  const DType dtype = c.dtype(layer.last->output());
  if (dtype != DType::Float && dtype != DType::Float16)
    return "the fused operators take only float and float16";
  if (!all_are_fixed(layer.queries) || !all_are_fixed(layer.keys.fresh) ||
      !all_are_fixed(layer.values.fresh))
    return "the number or size of its heads is not fixed";
  if (keys[0] != queries[0] || values[0] != queries[0] || values[2] != keys[2] ||
      keys[1] != values[1] || keys[3] != queries[3])
    return "its queries, keys and values may differ in their sizes";
  if (queries[0].may_be_zero() || queries[2].may_be_zero() || keys[2].may_be_zero())
    return "its input may be empty, which the fused operators reject";
  if (queries[0].least() > kLargestAttentionBatch)
    return "its batch is too large for the fused kernels";
  const auto has_rank = [&](const ScoreTerm& term) {
    return c.shape(term.tensor) && c.shape(term.tensor)->size() <= 4;
  };
  if (!std::ranges::all_of(layer.terms, has_rank)) return "its mask has an unknown shape";
  const bool is_masked = !layer.terms.empty() || layer.is_causal;
  if (is_masked && c.options.release->number() < kFirstReleaseWithMasks)
    return "masks need release 1.20";
  return nullptr;
}

class AttentionBuilder {
 public:
  AttentionBuilder(const Context& c, const AttentionLayer& layer)
      : c_(c),
        layer_(layer),
        patch_(c.patch(*layer.last)),
        dtype_(c.dtype(layer.last->output())),
        scores_(layer.scores()),
        heads_(*layer.queries.shape[1].constant()),
        is_causal_(layer.is_causal),
        scale_(layer.scale) {}

  Rewrite build() && {
    const bool is_grouped = layer_.keys.fresh.shape[1] != heads_;
    const bool takes_standard = is_grouped && can_use_standard();
    // Only the standard operator shares heads. The others read them repeated, and so leave the
    // cache alone.
    takes_fresh_ = (takes_standard || !is_grouped) && can_take_cache();
    if (!takes_standard && layer_.keys.whole.shape[1] != heads_)
      return Declined{"its keys are shared among heads by broadcasting"};
    read_terms();
    if (!patch_.assumption.empty() && !c_.options.may_assume)
      return Declined{"the fused operators treat an odd mask otherwise"};
    if (!takes_fresh_ && is_causal_ && scores_[2] != scores_[3])
      return Declined{"it is causal over a cache that no fused operator takes"};

    std::optional<std::string> flat = takes_standard ? standard() : packed();
    if (!flat) flat = multi_head();
    if (!is_runnable_) return Declined{"that release has no CUDA kernel for the fused operator"};
    patch_.absorbed = layer_.nodes;
    patch_.is_asked_for = true;
    return patch_.gives(as_result(*flat));
  }

 private:
  const Heads& keys() const { return takes_fresh_ ? layer_.keys.fresh : layer_.keys.whole; }
  const Heads& values() const { return takes_fresh_ ? layer_.values.fresh : layer_.values.whole; }
  bool has_cache() const { return takes_fresh_ && layer_.keys.cache; }
  static int64_t width(const Heads& heads) { return *(heads.shape[1] * heads.shape[3]).constant(); }

  bool can_use_standard() const {
    return c_.opset() >= 23 &&
           c_.cuda_takes({{"", "Attention", c_.opset()}, std::vector(3, dtype_), {dtype_}});
  }

  // The fused operator makes the longer cache itself, so nothing before it may need that.
  bool can_take_cache() const {
    const Memory& keys = layer_.keys;
    const Memory& values = layer_.values;
    if (keys.fresh.shape[1] != values.fresh.shape[1]) return false;
    if (!keys.cache || !values.cache) return !keys.cache && !values.cache;
    const auto fits = [&](const Memory& memory) {
      const Exprs& past = *c_.shape(memory.cache->input(0));
      const Exprs& fresh = memory.fresh.shape;
      return fresh[0] == scores_[0] && fresh[2] == scores_[2] &&
             past == Exprs{fresh[0], fresh[1], scores_[3] - scores_[2], fresh[3]} &&
             memory.cache->parent == layer_.last->parent && feeds_only_layer(*memory.cache);
    };
    return keys.cache != values.cache && fits(keys) && fits(values);
  }

  bool feeds_only_layer(const Node& node, int steps_left = 16) const {
    return std::ranges::all_of(c_.graph.uses(node.output()), [&](const graph::Use& use) {
      const Node& reader = c_.graph.node(use.node);
      if (&reader == layer_.last || std::ranges::count(layer_.nodes, use.node) > 0) return true;
      const bool is_on_the_way = reader.op.is(Trait::View) || reader.op.is(Trait::Moves) ||
                                 reader.op.is(Trait::ReadsShape) || reader.op.is("Mul") ||
                                 reader.op.is("Div");
      return is_on_the_way && steps_left > 0 && !c_.graph.is_output(reader.output()) &&
             feeds_only_layer(reader, steps_left - 1);
    });
  }

  // One mask that only pads and orders becomes the operator's own. The rest are added up as a bias.
  void read_terms() {
    for (const ScoreTerm& term : layer_.terms) {
      if (!take_as_mask(term)) bias_terms_.push_back(&term);
    }
    const auto replaces = [](const ScoreTerm& term) { return term.keeps_if.has_value(); };
    const bool may_empty_a_row = layer_.zeroes_empty_rows && !bias_terms_.empty();
    if (!padding_.empty() || may_empty_a_row || std::ranges::any_of(layer_.terms, replaces))
      patch_.assumption = kMaskAssumption;
  }

  bool take_as_mask(const ScoreTerm& term) {
    std::optional<MaskMeaning> meaning = read_mask(c_, term.tensor, scores_);
    if (!meaning) return false;
    if (term.keeps_if) {
      meaning->kept = (meaning->kept != 0) == *term.keeps_if ? 0 : term.fill;
      meaning->hidden = (meaning->hidden != 0) == *term.keeps_if ? 0 : term.fill;
    }
    if (meaning->kept != 0) return false;
    if (meaning->padding.empty() && !meaning->is_causal) return true;
    const bool can_order = scores_[2] == scores_[3] || has_cache();
    if (meaning->hidden > kHidingScore || (meaning->is_causal && !can_order) ||
        (!meaning->padding.empty() && !padding_.empty()))
      return false;
    is_causal_ = is_causal_ || meaning->is_causal;
    if (meaning->padding.empty()) return true;
    padding_ = meaning->padding;
    hiding_score_ = std::max(meaning->hidden, kLowestScore);
    return true;
  }

  std::string size_of(const std::string& tensor, int64_t axis) {
    return patch_.add("Gather", {patch_.add("Shape", {tensor}), patch_.integers({axis})});
  }

  std::string sequence_size(const Heads& heads) {
    return heads.flat.empty() ? size_of(heads.tensor, heads.order.at(heads.order.size() - 2))
                              : size_of(heads.flat, 1);
  }

  // It stays finite, since a row of minus infinity would give NaN.
  std::string term_as_bias(const ScoreTerm& term) {
    const double lowest = dtype_ == DType::Float16 ? -30'000 : kLowestScore;
    if (term.keeps_if) {
      const std::string kept = patch_.scalar(dtype_, 0);
      const std::string fill = patch_.scalar(dtype_, std::max(term.fill, lowest));
      return patch_.add("Where",
                        {term.tensor, *term.keeps_if ? kept : fill, *term.keeps_if ? fill : kept});
    }
    const std::string bias = patch_.cast(term.tensor, dtype_);
    return layer_.zeroes_empty_rows ? patch_.add("Max", {bias, patch_.scalar(dtype_, lowest)})
                                    : bias;
  }

  // The operators take [batch or 1, heads or 1, queries, keys].
  std::string bias() {
    std::string sum;
    bool spans_queries = scores_[2] == 1;
    bool spans_keys = false;
    size_t rank = 0;
    for (const ScoreTerm* term : bias_terms_) {
      Exprs shape = *c_.shape(term->tensor);
      std::string added = term_as_bias(*term);
      if (shape.size() == 3 && heads_ == 1) {
        added = patch_.with_axes("Unsqueeze", added, {1});
        shape.insert(shape.begin() + 1, 1);
      }
      sum = sum.empty() ? added : patch_.add("Add", {sum, added});
      rank = std::max(rank, shape.size());
      spans_queries = spans_queries || (shape.size() > 1 && shape[shape.size() - 2] == scores_[2]);
      spans_keys = spans_keys || (!shape.empty() && shape.back() == scores_[3]);
    }
    if (sum.empty() || (spans_queries && spans_keys && rank == 4)) return sum;
    const std::optional<int64_t> rows = spans_queries ? 1 : scores_[2].constant();
    const std::optional<int64_t> columns = spans_keys ? 1 : scores_[3].constant();
    if (rows && columns)
      return patch_.add("Expand", {sum, patch_.integers({1, 1, *rows, *columns})});
    const std::string one = patch_.integers({1});
    std::string key_count = spans_keys ? one : sequence_size(keys());
    if (!spans_keys && has_cache())
      key_count = patch_.add("Add", {key_count, size_of(layer_.keys.cache->input(0), 2)});
    const std::string query_count = spans_queries ? one : sequence_size(layer_.queries);
    return patch_.add("Expand", {sum, patch_.add("Concat", {one, one, query_count, key_count},
                                                 {{"axis", int64_t{0}}})});
  }

  std::string in_order(const Heads& heads, const Shape& wanted) {
    Shape order;
    for (const int64_t axis : wanted) order.push_back(heads.order[axis]);
    return std::ranges::is_sorted(order) ? heads.tensor : patch_.transpose(heads.tensor, order);
  }

  std::string flattened(const Heads& heads) {
    if (!heads.flat.empty()) {
      scale_ *= heads.flat_scale;
      return heads.flat;
    }
    if (heads.order.size() == 3) return in_order(heads, {0, 1, 2});
    return patch_.reshape(in_order(heads, {0, 2, 1, 3}), {0, 0, width(heads)});
  }

  std::string as_result(const std::string& flat) {
    const Exprs& result = *c_.shape(layer_.last->output());
    if (result.size() == 3 && heads_ == 1) return flat;
    const std::string split = patch_.reshape(flat, {0, 0, heads_, *values().shape[3].constant()});
    std::string turned = patch_.transpose(split, {0, 2, 1, 3});
    if (result.size() == 4) return turned;
    // Reshape copies a size only from the same axis, so the merged axis is made at the end.
    const std::string rows = patch_.reshape(patch_.transpose(turned, {2, 0, 1, 3}),
                                            {0, -1, *values().shape[3].constant()});
    return patch_.transpose(rows, {1, 0, 2});
  }

  std::string emit(Operation op, std::vector<std::string> inputs) {
    op.attributes["scale"] = static_cast<float>(scale_);
    is_runnable_ = c_.cuda_takes({op, std::vector(3, dtype_), {dtype_}});
    const std::vector<std::string> results =
        patch_.add(std::move(op), std::move(inputs), has_cache() ? 3 : 1);
    if (has_cache()) {
      patch_.take_over(*layer_.keys.cache, results[1]);
      patch_.take_over(*layer_.values.cache, results[2]);
    }
    return results[0];
  }

  Operation contrib(const char* type) const {
    Operation op{std::string(kMicrosoftDomain), type, 1, {{"num_heads", heads_}}};
    if (is_causal_) op.attributes["unidirectional"] = int64_t{1};
    if (!padding_.empty()) op.attributes["mask_filter_value"] = static_cast<float>(hiding_score_);
    return op;
  }

  std::string key_mask() { return padding_.empty() ? "" : patch_.cast(padding_, DType::Int32); }
  std::string past(const Memory& memory) const { return has_cache() ? memory.cache->input(0) : ""; }

  std::optional<std::array<Projection, 3>> projections() const {
    if (layer_.queries.flat.empty() || keys().flat.empty() || values().flat.empty())
      return std::nullopt;
    return {{trace_projection(c_, layer_.queries.flat), trace_projection(c_, keys().flat),
             trace_projection(c_, values().flat)}};
  }

  // Self-attention with its three projections as one product.
  std::optional<std::string> packed() {
    const auto parts = has_cache() ? std::nullopt : projections();
    if (!parts || parts->front().source.empty()) return std::nullopt;
    const Projection& first = parts->front();
    const auto is_alike = [&](const Projection& part) {
      return part.source == first.source && part.columns == first.columns;
    };
    const graph::Constant& stored = *c_.graph.constant(first.weights);
    const Shape shape{stored.shape()[0], 3 * first.columns};
    const auto bytes = static_cast<double>(storage_bytes(dtype_, element_count(shape)));
    if (!std::ranges::all_of(*parts, is_alike) || bytes > kMostPackedBytes) return std::nullopt;
    std::string weights;
    if (c_.skips_reading(stored)) {
      weights = patch_.blank_weight(first.weights, dtype_, shape);
    } else if (std::optional<Tensor> packed = pack_weights(c_, *parts)) {
      weights = patch_.constant(std::move(*packed));
    } else {
      return std::nullopt;
    }
    scale_ *= layer_.queries.flat_scale * keys().flat_scale;
    const std::string mask = key_mask();
    const std::string added = bias();
    return emit(
        contrib("Attention"),
        {first.source, weights, patch_.constant(pack_biases(c_, *parts, dtype_)), mask, "", added});
  }

  std::string multi_head() {
    std::vector<std::string> inputs{flattened(layer_.queries)};
    // Keys that are split by heads already can be read as they are, but not causally.
    const bool are_split = std::ranges::is_sorted(keys().order) &&
                           std::ranges::is_sorted(values().order) && keys().order.size() == 4;
    const bool reads_split = are_split && !has_cache() && !is_causal_;
    for (const Heads* heads : {&keys(), &values()})
      inputs.push_back(reads_split ? heads->tensor : flattened(*heads));

    std::string biases;
    const auto parts = projections();
    const auto has_bias = [](const Projection& part) { return !part.bias.empty(); };
    const auto can_drop_bias = [](const Projection& part) { return !part.unbiased.empty(); };
    if (parts && std::ranges::any_of(*parts, has_bias) &&
        std::ranges::all_of(*parts, can_drop_bias)) {
      for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = parts->at(i).unbiased;
      biases = patch_.constant(pack_biases(c_, *parts, dtype_));
    }
    const std::string mask = key_mask();
    inputs.insert(inputs.end(), {biases, mask, bias(), past(layer_.keys), past(layer_.values)});
    return emit(contrib("MultiHeadAttention"), inputs);
  }

  std::string standard() {
    std::vector<std::string> inputs{flattened(layer_.queries), flattened(keys()),
                                    flattened(values())};
    std::string mask = bias();
    if (!padding_.empty()) {
      const std::string is_key =
          patch_.with_axes("Unsqueeze", patch_.cast(padding_, DType::Bool), {1, 2});
      const std::string rows = patch_.add(
          "Concat", {sequence_size(layer_.queries), patch_.integers({1})}, {{"axis", int64_t{0}}});
      mask = mask.empty() ? patch_.add("Expand", {is_key, rows})
                          : patch_.add("Where", {is_key, mask, patch_.scalar(dtype_, -30'000)});
    }
    inputs.insert(inputs.end(), {mask, past(layer_.keys), past(layer_.values)});
    const Attributes attributes{{"q_num_heads", heads_},
                                {"kv_num_heads", *keys().shape[1].constant()},
                                {"is_causal", int64_t{is_causal_ ? 1 : 0}}};
    return emit({"", "Attention", c_.opset(), attributes}, inputs);
  }

  // Two of these still add up to a finite float.
  static constexpr double kLowestScore = -1e38;

  const Context& c_;
  const AttentionLayer& layer_;
  Patch patch_;
  DType dtype_;
  Exprs scores_;
  int64_t heads_;
  bool is_causal_;
  double scale_;
  bool takes_fresh_ = false;
  bool is_runnable_ = true;
  std::string padding_;
  double hiding_score_ = kHidingScore;
  std::vector<const ScoreTerm*> bias_terms_;
};

Rewrite fuse_attention(const Context& c, const Node& node) {
  if (!node.op.is("Softmax") && !node.op.is("Attention")) return NoMatch{};
  auto match = match_attention_layer(c, node);
  if (auto* declined = std::get_if<Declined>(&match)) return std::move(*declined);
  const auto* layer = std::get_if<AttentionLayer>(&match);
  if (!layer) return NoMatch{};
  if (const char* misfit = find_misfit(c, *layer)) return Declined{misfit};
  return AttentionBuilder(c, *layer).build();
}

void note_attention(const Outcome& outcome, Notes& notes) {
  std::map<std::string, std::vector<std::string>> refused;
  for (const Refusal& refusal : outcome.result.refusals_of(kAttention)) {
    // The summary lists the changes that were left out already.
    if (!outcome.options.left_out.contains({&kAttention, refusal.node}))
      refused[refusal.why].push_back(refusal.node);
  }
  for (const auto& [why, nodes] : refused) {
    const std::string others =
        nodes.size() > 1 ? fmt::format(", nor {} like it", nodes.size() - 1) : "";
    notes.emplace_back(
        fmt::format("The attention at '{}' is not fused{}: {}.", nodes.front(), others, why));
  }
}

}  // namespace

const Pass kAttention{
    .name = "attention",
    .summary = "Fuses attention, with its projections, mask and cache.",
    .assumes = "the batch and the sequence are not empty, and axes of one name are equal.",
    .goal = Goal::Fuse,
    .opt_in = kFuseFlag,
    .propose = each_node<fuse_attention>,
    .add_notes = note_attention,
    .details = R"md(
A layer is found by what it computes, so it needs no model type or number of heads. A mask that only
pads or orders becomes the operator's own, and any other term, such as a relative or window bias, is
added as a bias.

| layer | result |
| --- | --- |
| Self-attention with three projections of one tensor, of up to 16 MB together | `com.microsoft.Attention`, with packed weights |
| Cross-attention, a cache, or rotary embeddings | `com.microsoft.MultiHeadAttention` |
| Grouped heads, from opset 23 | the standard Attention |
| Grouped heads, before opset 23 | MultiHeadAttention on repeated heads. GroupQueryAttention is not used, since it takes padding only at the end. |
)md",
    .example = {18, R"(
g (float[1, 2, 3, 8] q, float[1, 2, 3, 8] k, float[1, 2, 3, 8] v) => (y) <float root = {4}> {
  turned = Transpose<perm = [0, 1, 3, 2]>(k)
  scores = MatMul(q, turned)
  scaled = Div(scores, root)
  weights = Softmax(scaled)
  y = MatMul(weights, v)
}
)"}};

}  // namespace ortdiag::passes
