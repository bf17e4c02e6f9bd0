#include "rules.hpp"

#include <algorithm>
#include <cmath>

namespace ortdiag::graph {

const Exprs& Inference::shape(size_t input) const { return required(in(input).shape); }

Exprs Inference::integers(size_t input) const {
  if (std::optional<Exprs> known = in(input).integers()) return std::move(*known);
  const int64_t count = required(product(shape(input)).constant());
  if (count > kMostTrackedElements) throw NotInferable();
  return Exprs(count, Expr::unknown());
}

Shape Inference::fixed_integers(size_t input) const { return required(constants(integers(input))); }

std::optional<Exprs> Inference::list(std::string_view attribute, size_t input) const {
  if (const auto* values = op.find<Shape>(attribute)) return Exprs(values->begin(), values->end());
  return has(input) ? std::optional(integers(input)) : std::nullopt;
}

std::optional<std::vector<size_t>> Inference::axes(size_t input, size_t rank) const {
  const std::optional<Exprs> given = list("axes", input);
  if (!given) return std::nullopt;
  std::vector<size_t> resolved;
  for (const Expr& axis : *given) resolved.push_back(resolve_axis(required(axis.constant()), rank));
  return resolved;
}

Exprs broadcast_shapes(const Exprs& a, const Exprs& b) {
  const Exprs& shorter = a.size() < b.size() ? a : b;
  Exprs result = a.size() < b.size() ? b : a;
  std::transform(shorter.rbegin(), shorter.rend(), result.rbegin(), result.rbegin(),
                 [](const Expr& x, const Expr& y) { return broadcast(x, y); });
  return result;
}

std::optional<std::vector<Element>> pick_elements(const Inferred& from, const Exprs& shape,
                                                  Dims strides, int64_t offset) {
  const std::optional<Shape> lengths = from.elements ? constants(shape) : std::nullopt;
  if (!lengths || element_count(*lengths) > kMostTrackedElements) return std::nullopt;
  std::vector<Element> picked;
  for (int64_t i = 0, count = element_count(*lengths); i < count; ++i) {
    auto source =
        static_cast<size_t>(offset);  // An invalid node's may wrap, which at() then catches.
    int64_t rest = i;
    for (size_t axis = lengths->size(); axis-- > 0; rest /= (*lengths)[axis])
      source += rest % (*lengths)[axis] * static_cast<size_t>(strides[axis]);
    picked.push_back(item(*from.elements, source));
  }
  return picked;
}

std::optional<std::vector<Element>> broadcast_elements(const Inferred& from, const Exprs& shape) {
  if (!from.elements) return std::nullopt;
  Shape lengths = required(from.fixed_shape());
  lengths.insert(lengths.begin(), shape.size() - lengths.size(), 1);
  Shape strides = dense_strides(lengths);
  for (size_t axis = 0; axis < lengths.size(); ++axis) strides[axis] *= lengths[axis] == 1 ? 0 : 1;
  return pick_elements(from, shape, strides);
}

std::vector<Element> to_elements(const Exprs& integers) {
  std::vector<Element> elements;
  for (const Expr& integer : integers) elements.push_back({integer});
  return elements;
}

std::optional<std::vector<Element>> to_elements(const Tensor& tensor) {
  if (!has_element_access(tensor.dtype) || tensor.dtype == DType::Uint64) return std::nullopt;
  std::vector<Element> elements;
  if (is_floating(tensor.dtype)) {
    for (const double number : numbers(tensor.view())) elements.push_back({1, number});
  } else {
    for (const int64_t integer : ortdiag::integers(tensor.view())) elements.push_back({integer});
  }
  return elements;
}

Expr scaled_length(const Expr& length, double scale) {
  if (const auto fixed = length.constant()) {
    const double scaled = std::floor(static_cast<float>(*fixed) * static_cast<float>(scale));
    return std::abs(scaled) < 1e18 ? Expr(static_cast<int64_t>(scaled)) : Expr::unknown();
  }
  constexpr int64_t kDenominator = 256;
  const double numerator = scale * kDenominator;
  if (numerator != std::floor(numerator) || std::abs(scale) > kDenominator) return Expr::unknown();
  return floor_div(length * static_cast<int64_t>(numerator), kDenominator);
}

bool holds_exactly(DType dtype, const Expr& length, double scale) {
  // A power of two changes only the exponent, so the scale counts by its odd part.
  int exponent = 0;
  double odd_part = std::frexp(std::abs(scale), &exponent);
  while (std::isfinite(odd_part) && odd_part != std::floor(odd_part)) odd_part *= 2;
  const double largest = std::max(length.most(), -length.least());
  return largest * odd_part <= (dtype == DType::Double ? 0x1p53 : 0x1p24);
}

}  // namespace ortdiag::graph
