// Shape arithmetic, by its symbolic value: a fixed one becomes a constant, one that was computed
// before is reused, and lengths that some tensor has are read from its shape rather than worked
// out.
#include <algorithm>
#include <numeric>

#include "shape_arguments.hpp"
#include "state.hpp"

namespace ortdiag::passes {
namespace {

uint64_t hash_of(const Exprs& exprs, uint64_t seed) {
  return std::accumulate(exprs.begin(), exprs.end(), seed, [](uint64_t hash, const Expr& expr) {
    return graph::mix_hash(hash, expr.hash());
  });
}

uint64_t scope_key(const Node& node) {
  return graph::mix_hash(node.parent.value_or(SIZE_MAX), node.branch);
}

class ShapeFolder {
 public:
  explicit ShapeFolder(const Context& c) : c_(c), stale_(find_stale_shapes(c)) {
    for (const std::string& input : c.graph.inputs) offer_shape(input, std::nullopt);
    for (const placement::PredictedCopy& copy : c.placed.copies) {
      if (!copy.to_device) downloaded_.insert(copy.tensor);
    }
  }

  Rewrite fold(const Node& node) {
    if (spells_image_group_norm(node)) return NoMatch{};
    Rewrite folded = node.outputs.size() == 1 && is_pure(node) ? fold_value(node) : NoMatch{};
    // Asking for the shape of a tensor on the host would upload it.
    if (!c_.on_cpu(node)) {
      for (const std::string& output : node.outputs) offer_shape(output, c_.id_of(node));
    }
    if (!std::holds_alternative<NoMatch>(folded)) return folded;
    Rewrite argument = fold_shape_argument(c_, node);
    return std::holds_alternative<NoMatch>(argument) ? free_shape_source(node)
                                                     : std::move(argument);
  }

 private:
  struct Source {
    std::string tensor;
    std::optional<NodeId> producer;
  };

  bool is_visible(const Source& source, const Node& at) const {
    if (!source.producer) return true;
    const Node& producer = c_.graph.node(*source.producer);
    for (const Node* inner = &at; inner != &producer; inner = &c_.graph.node(*inner->parent)) {
      if (scope_key(*inner) == scope_key(producer)) return true;
      if (!inner->parent) break;
    }
    return false;
  }

  // onnxruntime.transformers knows an image's GroupNorm by the Reshape back to the Shape of its
  // input. Neither node launches anything, so they stay for those who run that optimizer next.
  bool spells_image_group_norm(const Node& node) const {
    const Node* back = node.op.is("Shape") ? c_.only_reader(node.output()) : &node;
    if (!back || !back->op.is("Reshape") || !c_.made_by(back->input(1), "Shape")) return false;
    return c_.made_by(back->input(0), "InstanceNormalization") &&
           c_.shape(back->output()).value_or(Exprs()).size() == 4;
  }

  bool is_computed_for_its_shape(const std::string& tensor) const {
    const auto reads_shape = [&](const graph::Use& use) {
      return c_.graph.node(use.node).op.is(Trait::ReadsShape);
    };
    return c_.graph.producer(tensor) && !c_.graph.is_output(tensor) &&
           std::ranges::all_of(c_.graph.uses(tensor), reads_shape);
  }

  // A tensor of the same shape may come only after the Shape node, but before the Reshape that
  // needs it.
  Rewrite free_shape_source(const Node& node) const {
    const Node* shape = node.op.is("Reshape") ? c_.made_by(node.input(1), "Shape") : nullptr;
    if (!shape || !is_computed_for_its_shape(shape->input(0)) || !c_.shape(shape->input(0)))
      return NoMatch{};
    const std::string* source = find_source(hash_of(*c_.shape(shape->input(0)), 1), node);
    if (!source || *source == node.output()) return NoMatch{};
    Patch patch = c_.patch(node);
    Node edited = node;
    edited.inputs[1] = patch.add("Shape", {*source}, shape->op.attributes);
    return patch.becomes(std::move(edited));
  }

  void offer_shape(const std::string& tensor, std::optional<NodeId> producer) {
    const graph::Inferred& value = c_.shapes.of(tensor);
    if (!value.shape || !value.is_plain_tensor() || !has_element_access(value.dtype) ||
        stale_.contains(tensor))
      return;
    if (is_computed_for_its_shape(tensor)) return;
    // Each run of neighbouring axes is a key, since Shape can give any such run.
    for (auto begin = value.shape->begin(); begin != value.shape->end(); ++begin) {
      uint64_t key = 0;
      for (auto end = begin; end != value.shape->end(); ++end) {
        key = graph::mix_hash(key, end->hash());
        offer(key, tensor, producer);
      }
    }
    offer(hash_of(*value.shape, 1), tensor, producer);
  }

  void offer(uint64_t key, const std::string& tensor, std::optional<NodeId> producer) {
    const auto [entry, is_new] = sources_.try_emplace(key);
    if (is_new || (producer && !is_visible(entry->second, c_.graph.node(*producer))))
      entry->second = {tensor, producer};
  }

  const std::string* find_source(uint64_t key, const Node& at) const {
    const auto found = sources_.find(key);
    return found != sources_.end() && is_visible(found->second, at) ? &found->second.tensor
                                                                    : nullptr;
  }

  // Inside a subgraph, ONNX Runtime does not take an outer shape for a host value, so values are
  // not shared across.
  static uint64_t value_key(const Node& at, DType dtype, const Exprs& shape, const Exprs& values) {
    return hash_of(values,
                   hash_of(shape, graph::mix_hash(scope_key(at), static_cast<uint64_t>(dtype))));
  }

  // Lengths as a vector, with no CPU node if that is possible and otherwise, if allowed, with one.
  std::optional<std::string> read_lengths(Patch& patch, const Node& at, const Exprs& lengths,
                                          bool is_scalar, bool may_gather) const {
    if (const std::string* whole = is_scalar ? nullptr : find_source(hash_of(lengths, 1), at))
      return patch.add("Shape", {*whole});
    const std::string* source = find_source(hash_of(lengths, 0), at);
    if (!source) return std::nullopt;
    const int64_t start =
        std::ranges::search(*c_.shape(*source), lengths).begin() - c_.shape(*source)->begin();
    if (!is_scalar && c_.opset() >= 15)
      return patch.add("Shape", {*source},
                       {{"start", start}, {"end", start + std::ssize(lengths)}});
    if (!may_gather) return std::nullopt;
    Shape axes(lengths.size());
    std::iota(axes.begin(), axes.end(), start);
    return patch.add("Gather", {patch.add("Shape", {*source}), patch.integers(axes, is_scalar)});
  }

  std::optional<std::string> concatenate(Patch& patch, const Node& at, const Exprs& values) const {
    std::vector<std::string> pieces;
    for (const Expr& value : values) {
      const auto earlier = values_.find(value_key(at, DType::Int64, {1}, {value}));
      const std::optional<std::string> piece =
          value.constant()           ? patch.integers({*value.constant()})
          : earlier != values_.end() ? earlier->second
                                     : read_lengths(patch, at, {value}, false, true);
      if (!piece) return std::nullopt;
      pieces.push_back(*piece);
    }
    return patch.add("Concat", pieces, {{"axis", int64_t{0}}});
  }

  Rewrite rebuild(const Node& node, const Exprs& values, bool is_scalar) const {
    Patch patch = c_.patch(node);
    if (node.op.is("Shape")) {
      // The first tensor of that shape serves, which may free this one.
      const std::string* first = c_.shape(node.input(0))
                                     ? find_source(hash_of(*c_.shape(node.input(0)), 1), node)
                                     : nullptr;
      if (!first || *first == node.input(0)) return NoMatch{};
      return patch.gives(patch.add("Shape", {*first}, node.op.attributes));
    }
    // CUDA has no ReduceProd for int64, so even a Gather is better.
    const bool is_one_step =
        node.op.is("Size") || (c_.made_by(node.input(0), "Shape") && !node.op.is("Concat") &&
                               !node.op.is("Cast") && !node.op.is("ReduceProd"));
    std::optional<std::string> built = read_lengths(patch, node, values, is_scalar, !is_one_step);
    if (!built && !is_one_step && values.size() > 1 && !node.op.is("Concat"))
      built = concatenate(patch, node, values);
    if (!built) return NoMatch{};
    return patch.gives(*built);
  }

  Rewrite fold_value(const Node& node) {
    const graph::Inferred& value = c_.shapes.of(node.output());
    if (std::optional<Tensor> fixed = value.is_optional ? std::nullopt : value.value()) {
      Patch patch = c_.patch(node);
      return patch.gives(patch.constant(std::move(*fixed)));
    }
    const std::optional<Exprs> values = value.integers();
    const bool is_on_host = c_.on_cpu(node) || node.op.is("Shape") || node.op.is("Size");
    if (!values || !std::ranges::all_of(*values, &Expr::is_known) ||
        !(is_on_host || downloaded_.contains(node.output())))
      return NoMatch{};

    const uint64_t key = value_key(node, value.dtype, *value.shape, *values);
    if (const auto earlier = values_.find(key); earlier != values_.end()) {
      // Arithmetic is replaced by Shape, so the reverse would never end.
      const bool would_undo = node.op.is("Shape") && !c_.made_by(earlier->second, "Shape");
      if (node.op.is("Identity") || would_undo) return NoMatch{};
      return c_.patch(node).gives(earlier->second);
    }
    if (is_on_host) values_.emplace(key, node.output());
    const bool is_plain =
        value.dtype == DType::Int64 && value.shape->size() <= 1 && !node.op.is("Identity");
    return is_plain ? rebuild(node, *values, value.shape->empty()) : NoMatch{};
  }

  const Context& c_;
  std::unordered_set<std::string_view> stale_;
  std::unordered_map<uint64_t, Source> sources_;
  std::unordered_map<uint64_t, std::string> values_;
  std::unordered_set<std::string> downloaded_;
};

void fold_shapes(const Context& c, Proposals& proposals) {
  ShapeFolder folder(c);
  for (const Node& node : c.graph.nodes()) proposals.add(c, node, folder.fold(node));
}

}  // namespace

const Pass kShapes{
    .name = "shapes",
    .summary = "Folds shape arithmetic, keeping dynamic axes dynamic.",
    .assumes =
        "a size beside the -1 of a Reshape is not 0, and float32 and int32 hold a size exactly.",
    .prepares_others = true,
    .propose = fold_shapes,
    .details = R"md(
A value that is fixed becomes a constant, and one that was computed before is reused. Reshape
targets become constants with 0 and -1, Resize sizes become scales, and the arguments of Expand and
Slice become constants.
)md",
    .example = {18, R"(
g (float[N, C, H, W] x) => (y) <int64[1] rest = {-1}> {
  leading = Shape<end = 2>(x)
  target = Concat<axis = 0>(leading, rest)
  y = Reshape(x, target)
}
)"}};

}  // namespace ortdiag::passes
