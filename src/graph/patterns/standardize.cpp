#include "standardize.hpp"

#include <algorithm>
#include <set>

namespace ortdiag::graph {
namespace {

// How many of the last axes it reduces; 0 if it reduces others.
size_t reduced_axes(const Matcher& m, const Node& node) {
  const auto& shape = m.shape(node.input(0));
  Shape axes = m.list(node, "axes", 1).value_or(Shape());
  if (!shape || axes.size() > shape->size()) return 0;
  for (int64_t& axis : axes) axis -= axis < 0 ? 0 : std::ssize(*shape);
  std::ranges::sort(axes, std::greater());
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i] != -1 - static_cast<int64_t>(i)) return 0;
  }
  return axes.size();
}

// Exporters take the mean once or twice, as a ReduceMean or a sum over a count, and keep its axes
// or put them back.
class Standardization {
 public:
  Standardization(const Matcher& matcher, const Node& variance)
      : m_(matcher), variance_(variance), axes_(reduced_axes(matcher, variance)) {}

  std::optional<LayerNorm> match() {
    if (axes_ == 0 || !is_floating(m_.dtype(variance_.output()))) return std::nullopt;
    const Node* spread = &variance_;
    for (const char* view : {"Reshape", "Unsqueeze"})
      spread = m_.next(spread, view) ? m_.next(spread, view) : spread;
    const Node* padded = take(m_.next(spread, "Add"));
    const std::optional<double> epsilon =
        padded ? m_.number(Matcher::other_input(*padded, spread->output())) : std::nullopt;
    const std::string x = epsilon ? centred_from(squared_from(mean_of(spread->output()))) : "";
    if (x.empty()) return std::nullopt;
    const auto [quotient, dividend] = match_division(padded);
    if (!quotient || centred_from(dividend) != x || !m_.same_shape(quotient->output(), x))
      return std::nullopt;
    for (const NodeId id : nodes_) {
      const std::string& output = m_.graph.node(id).output();
      const bool is_private = !m_.graph.is_output(output) &&
                              std::ranges::all_of(m_.graph.uses(output), [&](const Use& use) {
                                return nodes_.contains(use.node);
                              });
      if (!is_private && output != quotient->output()) return std::nullopt;
    }
    return LayerNorm{{{nodes_.begin(), nodes_.end()}, x},
                     -static_cast<int64_t>(axes_),
                     static_cast<float>(*epsilon)};
  }

 private:
  const Node* take(const Node* node) {
    if (node) nodes_.insert(m_.id_of(*node));
    return node;
  }

  // These three give the tensor that theirs was made from in that way, or "".
  std::string mean_of(const std::string& tensor) {
    const Node* divide = take(m_.made_by(tensor, "Div"));
    std::string reduced = divide ? divide->input(0) : tensor;
    for (const char* type : {"Reshape", "Unsqueeze"}) {
      if (const Node* view = take(m_.made_by(reduced, type))) reduced = view->input(0);
    }
    const Node* reduce = take(m_.made_by(reduced, divide ? "ReduceSum" : "ReduceMean"));
    if (!reduce || reduced_axes(m_, *reduce) != axes_) return "";
    Exprs kept = *m_.shape(reduce->input(0));
    const auto first = kept.end() - static_cast<ptrdiff_t>(axes_);
    const Expr count = product({first, kept.end()});
    std::fill(first, kept.end(), 1);
    // Where float32 does not hold the count exactly, that is only rounding.
    std::string given = divide ? divide->input(1) : "";
    if (const Node* cast = m_.made_by(given, "Cast"); cast && m_.dtype(given) == DType::Float)
      given = cast->input(0);
    const auto& divisor = m_.shapes.of(given).elements;
    const bool divides_by_count =
        divisor && divisor->size() == 1 &&
        (divisor->front() == Element{count} ||
         (count.constant() && divisor->front().number() == count.least()));
    return m_.shape(tensor) == kept && (!divide || divides_by_count) ? reduce->input(0) : "";
  }

  std::string squared_from(const std::string& tensor) {
    if (const Node* power = take(m_.made_by(tensor, "Pow")))
      return m_.number(power->input(1)) == 2.0 ? power->input(0) : "";
    const Node* times = take(m_.made_by(tensor, "Mul"));
    return times && times->input(0) == times->input(1) ? times->input(0) : "";
  }

  std::string centred_from(const std::string& tensor) {
    const Node* centre = take(m_.made_by(tensor, "Sub"));
    return centre && mean_of(centre->input(1)) == centre->input(0) ? centre->input(0) : "";
  }

  // The node that divides by the root of `padded`, and what it divides.
  std::pair<const Node*, std::string> match_division(const Node* padded) {
    const Node* root = take(m_.next(padded, "Sqrt"));
    const Node* divide = take(m_.next(root, "Div"));
    if (divide && divide->input(1) != root->output()) return {};
    if (divide && m_.number(divide->input(0)) != 1.0) return {divide, divide->input(0)};
    const Node* inverse = divide ? divide : take(m_.next(root, "Reciprocal"));
    if (const Node* power = take(m_.next(padded, "Pow"));
        power && m_.number(power->input(1)) == -0.5)
      inverse = power;
    const Node* scale = take(m_.next(inverse, "Mul"));
    return {scale, scale ? Matcher::other_input(*scale, inverse->output()) : ""};
  }

  const Matcher& m_;
  const Node& variance_;
  size_t axes_;
  std::set<NodeId> nodes_;
};

}  // namespace

std::optional<LayerNorm> match_standardize(const Matcher& m, const Node& variance) {
  return variance.op.is("ReduceMean") ? Standardization(m, variance).match() : std::nullopt;
}

}  // namespace ortdiag::graph
