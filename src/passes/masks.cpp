#include "masks.hpp"

#include <algorithm>
#include <cmath>

#include "linear_index.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::passes {
namespace {

// The element of a matrix that each place reads.
struct Lookup {
  std::string matrix;
  LinearIndex row;
  LinearIndex column;

  bool operator==(const Lookup&) const = default;
};

// A tensor that is `kept` where the looked-up element is not 0 and the margin is not negative, and
// `hidden` elsewhere.
struct TwoValued {
  std::optional<Lookup> lookup;
  std::optional<LinearIndex> margin;
  double kept = 1;
  double hidden = 0;
};

using Move = std::optional<LinearIndex> (*)(const LinearIndex&, const Exprs&, const Exprs&);

std::optional<TwoValued> moved(TwoValued form, Move move, const Exprs& from, const Exprs& to) {
  std::vector<LinearIndex*> indices;
  if (form.lookup) indices = {&form.lookup->row, &form.lookup->column};
  if (form.margin) indices.push_back(&*form.margin);
  for (LinearIndex* index : indices) {
    std::optional<LinearIndex> result = move(*index, from, to);
    if (!result) return std::nullopt;
    *index = std::move(*result);
  }
  return form;
}

// NaN for an operator that masks are not built with.
double compute(const Operation& op, DType result, const std::vector<double>& x) {
  if (op.is("Cast")) return result == DType::Bool ? static_cast<double>(x[0] != 0) : x[0];
  if (op.is("Not")) return static_cast<double>(x[0] == 0);
  if (op.is("Where")) return x.at(0) != 0 ? x.at(1) : x.at(2);
  if (x.size() != 2) return NAN;
  if (op.is("Add")) return x[0] + x[1];
  if (op.is("Sub")) return x[0] - x[1];
  if (op.is("Mul") || op.is("And")) return x[0] * x[1];
  if (op.is("Max") || op.is("Or")) return std::max(x[0], x[1]);
  if (op.is("Min")) return std::min(x[0], x[1]);
  if (op.is("Equal")) return static_cast<double>(x[0] == x[1]);
  if (op.is("Greater")) return static_cast<double>(x[0] > x[1]);
  if (op.is("Less")) return static_cast<double>(x[0] < x[1]);
  return NAN;
}

// Whether the type holds it unchanged, as far as a mask cares.
bool fits(DType dtype, double value) {
  return !std::isnan(value) && (is_floating(dtype) || value == 0 || value == 1);
}

class MaskReader {
 public:
  explicit MaskReader(const graph::Matcher& m) : m_(m) {}

  std::optional<TwoValued> read(const std::string& tensor) {
    const std::optional<Exprs>& shape = m_.shape(tensor);
    if (const std::optional<double> number = m_.number(tensor))
      return TwoValued{.kept = *number, .hidden = *number};
    if (!shape || --budget_ < 0) return std::nullopt;
    if (const Tensor* constant = m_.dtype(tensor) == DType::Bool ? m_.constant(tensor) : nullptr) {
      if (std::ranges::count(constant->data, std::byte{0}) == 0) return TwoValued{.hidden = 1};
    }
    const std::optional<NodeId> producer = m_.graph.producer(tensor);
    if (auto form = producer ? follow(m_.graph.node(*producer), *shape) : std::nullopt) return form;
    const bool is_given_mask = !producer && !m_.graph.constant(tensor) &&
                               lowercase(tensor).find("mask") != std::string::npos;
    if (shape->size() != 2 ||
        (m_.dtype(tensor) != DType::Bool && !(is_given_mask && !is_floating(m_.dtype(tensor)))))
      return std::nullopt;
    return TwoValued{Lookup{tensor, LinearIndex::along(0, *shape), LinearIndex::along(1, *shape)}};
  }

 private:
  std::optional<TwoValued> follow(const Node& node, const Exprs& shape) {
    const Operation& op = node.op;
    if (op.is("Expand")) return operand(node, 0, after_broadcast, shape);
    if (op.is(Trait::View)) return operand(node, 0, after_view, shape);
    if (op.is("Gather")) return gather_flattened(node, shape);
    if (op.is("GatherND")) return gather_by_coordinates(node);
    if (op.is(Trait::Compares) && !op.is("Equal")) {
      if (auto form = compare_positions(node, shape)) return form;
    }
    return op.is(Trait::Elementwise) ? elementwise(node, shape) : std::nullopt;
  }

  std::optional<TwoValued> operand(const Node& node, size_t input, Move move, const Exprs& shape) {
    const std::optional<TwoValued> form = read(node.input(input));
    return form ? moved(*form, move, m_.shape(node.input(input)).value_or(Exprs()), shape)
                : std::nullopt;
  }

  // A matrix that is read as it lies.
  std::optional<TwoValued> whole_matrix(const std::string& tensor) {
    const std::optional<TwoValued> form = read(tensor);
    if (!form || !form->lookup || form->margin || !m_.same_shape(tensor, form->lookup->matrix))
      return std::nullopt;
    const Exprs& shape = *m_.shape(tensor);
    return form->lookup->row.counts_along(0, shape) && form->lookup->column.counts_along(1, shape)
               ? form
               : std::nullopt;
  }

  std::optional<TwoValued> gather_by_coordinates(const Node& node) {
    std::optional<TwoValued> form = whole_matrix(node.input(0));
    const auto coordinates = form ? find_coordinates(m_, node.input(1)) : std::nullopt;
    if (!coordinates || coordinates->size() != 2 || node.op.integer("batch_dims") != 0)
      return std::nullopt;
    form->lookup->row = coordinates->front();
    form->lookup->column = coordinates->back();
    return form;
  }

  // TorchScript's matrix[rows, columns] is Gather(Flatten(matrix), rows * width + columns).
  std::optional<TwoValued> gather_flattened(const Node& node, const Exprs& shape) {
    const Node* flatten = m_.made_by(node.input(0), "Flatten");
    std::optional<TwoValued> form = flatten && flatten->op.integer("axis") == 2
                                        ? whole_matrix(flatten->input(0))
                                        : std::nullopt;
    const std::optional<LinearIndex> index =
        form ? find_linear_index(m_, node.input(1)) : std::nullopt;
    if (!index || node.op.integer("axis") != 0) return std::nullopt;
    const Exprs& grid = *m_.shape(node.input(1));
    const Expr width = m_.shape(flatten->input(0))->at(1);
    if (grid.size() < 2 || grid.back() != width) return std::nullopt;
    form->lookup->row = LinearIndex::along(0, grid);
    form->lookup->column = LinearIndex::along(grid.size() - 1, grid);
    if (*index != form->lookup->row * width + form->lookup->column) return std::nullopt;
    return moved(*form, after_view, grid, shape);
  }

  std::optional<TwoValued> compare_positions(const Node& node, const Exprs& shape) const {
    std::array<LinearIndex, 2> sides;
    for (size_t i = 0; i < sides.size(); ++i) {
      std::optional<LinearIndex> index = find_linear_index(m_, node.input(i));
      if (index) index = after_broadcast(*index, *m_.shape(node.input(i)), shape);
      if (!index) return std::nullopt;
      sides.at(i) = std::move(*index);
    }
    LinearIndex margin = (sides[0] + sides[1] * -1) * (node.op.type.starts_with("Less") ? -1 : 1);
    if (!node.op.type.ends_with("OrEqual")) margin.offset = margin.offset - 1;
    const auto is_not_negative = [](const Expr& term) { return term.least() >= 0; };
    if (is_not_negative(margin.offset) && std::ranges::all_of(margin.steps, is_not_negative))
      return TwoValued{.hidden = 1};
    if (margin.steps.empty() || margin.steps.back() != 1) return TwoValued{.margin = margin};
    // It is true for the later keys, which are the hidden ones.
    margin = margin * -1;
    margin.offset = margin.offset - 1;
    return TwoValued{.margin = margin, .kept = 0, .hidden = 1};
  }

  // The result must be alike wherever the padding, the order or both hide a key.
  std::optional<TwoValued> elementwise(const Node& node, const Exprs& shape) {
    std::vector<TwoValued> operands;
    TwoValued result;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const std::optional<TwoValued> form = operand(node, i, after_broadcast, shape);
      if (!form || (form->lookup && result.lookup && form->lookup != result.lookup) ||
          (form->margin && result.margin && form->margin != result.margin))
        return std::nullopt;
      if (form->lookup) result.lookup = form->lookup;
      if (form->margin) result.margin = form->margin;
      operands.push_back(*form);
    }
    const DType dtype = m_.dtype(node.output());
    const auto value = [&](bool is_padded, bool is_later) {
      std::vector<double> values;
      for (const TwoValued& form : operands)
        values.push_back((form.lookup && is_padded) || (form.margin && is_later) ? form.hidden
                                                                                 : form.kept);
      return compute(node.op, dtype, values);
    };
    result.kept = value(false, false);
    result.hidden = value(true, true);
    for (const double other : {value(true, !result.lookup), value(!result.margin, true)}) {
      if (other != result.hidden && !(other <= kHidingScore && result.hidden <= kHidingScore))
        return std::nullopt;
      result.hidden = std::max(result.hidden, other);
    }
    return fits(dtype, result.kept) && fits(dtype, result.hidden) ? std::optional(result)
                                                                  : std::nullopt;
  }

  const graph::Matcher& m_;
  int budget_ = 200;  // Of tensors. A longer way is no exporter's.
};

}  // namespace

std::optional<MaskMeaning> read_mask(const graph::Matcher& m, const std::string& mask,
                                     const Exprs& scores) {
  std::optional<TwoValued> form = MaskReader(m).read(mask);
  if (form) form = moved(*form, after_broadcast, m.shape(mask).value_or(Exprs()), scores);
  if (!form) return std::nullopt;
  MaskMeaning meaning{
      .is_causal = form->margin.has_value(), .kept = form->kept, .hidden = form->hidden};
  if (const std::optional<Lookup>& lookup = form->lookup) {
    const bool reads_keys =
        lookup->row.counts_along(0, scores) && lookup->column.counts_along(3, scores);
    if (!reads_keys || m.shape(lookup->matrix) != Exprs{scores[0], scores[3]}) return std::nullopt;
    meaning.padding = lookup->matrix;
  }
  LinearIndex causal = LinearIndex::along(2, scores) + LinearIndex::along(3, scores) * -1;
  causal.offset = scores[3] - scores[2];
  if (form->margin && form->margin != causal) return std::nullopt;
  return meaning;
}

}  // namespace ortdiag::passes
