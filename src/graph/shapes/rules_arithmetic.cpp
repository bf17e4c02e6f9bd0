// Elementwise operators and reductions, with their values where they compute on lengths.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "rules.hpp"

namespace ortdiag::graph {
namespace {

using OnIntegers = Expr (*)(const Expr&, const Expr&);
using OnNumbers = double (*)(double, double);

Element unknown_element() { return {Expr::unknown()}; }

// A product of sizes fits in int64 on any machine. With a large factor, as in a hash, it may not.
bool fits_in_int64(const Expr& value) {
  if (value.constant() || std::max(value.most(), -value.least()) < 0x1p63) return true;
  const Expr at_two = value.substitute([](uint64_t /*id*/, const Expr& /*size*/) { return 2; });
  return std::max(at_two.most(), -at_two.least()) < 0x1p28;
}

// As a tensor of that type would hold it.
Element stored(const Element& value, DType dtype) {
  if (!has_element_access(dtype)) return unknown_element();
  if (is_floating(dtype)) {
    const std::optional<double> number = value.number();
    if (!number) return bits(dtype) >= 32 ? value : unknown_element();
    if (dtype == DType::Bfloat16) return unknown_element();
    const Tensor rounded = Tensor::zeros(dtype, {});
    set_element(rounded.view(), 0, *number);
    return {1, element(rounded.view(), 0)};
  }
  if (dtype == DType::Int64) return fits_in_int64(value.whole) ? value : unknown_element();
  const bool is_signed = dtype == DType::Int32 || dtype == DType::Int16 || dtype == DType::Int8;
  const double limit = dtype == DType::Bool ? 2 : std::ldexp(1, bits(dtype) - (is_signed ? 1 : 0));
  return value.whole.least() >= (is_signed ? -limit : 0) && value.whole.most() < limit
             ? value
             : unknown_element();
}

Expr is_less(const Expr& a, const Expr& b) {
  if (a.constant() && b.constant()) return *a.constant() < *b.constant() ? 1 : 0;
  const Expr gap = b - a;
  return gap.least() > 0 ? 1 : (gap.most() <= 0 ? Expr(0) : Expr::unknown());
}

Expr is_equal(const Expr& a, const Expr& b) {
  if (a == b) return 1;
  return is_less(a, b) == 1 || is_less(b, a) == 1 ? 0 : Expr::unknown();
}

Expr floor_remainder(const Expr& a, const Expr& b) {
  return b.least() > 0 || (a.least() >= 0 && b.least() >= 0) ? a - floor_div(a, b) * b
                                                             : Expr::unknown();
}

Expr plain_remainder(const Expr& a, const Expr& b) {
  return a.least() >= 0 ? floor_remainder(a, b) : Expr::unknown();
}

Expr truncating_div(const Expr& a, const Expr& b) {
  if (a.constant() && b.constant())
    return b == 0 || a == INT64_MIN ? Expr::unknown() : *a.constant() / *b.constant();
  return a.least() >= 0 && b.least() >= 0 ? floor_div(a, b) : Expr::unknown();
}

bool is_power_of_two(double number) {
  int exponent = 0;
  return std::frexp(std::abs(number), &exponent) == 0.5;
}

// A length that was cast to float stays an expression when it is scaled exactly.
Element scale_symbolic(const Inference& n, const Element& a, const Element& b) {
  const bool multiplies = n.op.is("Mul");
  const std::optional<double> factor = b.number();
  if (!factor) return multiplies && a.number() ? scale_symbolic(n, b, a) : unknown_element();
  if (!multiplies && !n.op.is("Div")) return unknown_element();
  const double scale = multiplies ? a.scale * *factor : a.scale / *factor;
  const bool is_exact =
      is_power_of_two(*factor) || (multiplies && holds_exactly(n.in(0).dtype, a.whole, scale));
  if (!is_exact || !scaled_length(a.whole, scale).is_known()) return unknown_element();
  return {a.whole, scale};
}

// Past 2^24, float32 holds only a whole number near a length.
Element as_float(const Inference& n, const Element& value, DType dtype) {
  const bool keeps_digits = dtype == n.in(0).dtype || n.in(0).dtype == DType::Float;
  if (value.number() || keeps_digits || holds_exactly(dtype, value.whole, value.scale))
    return value;
  if (value.whole.least() < 0 || value.scale != 1) return unknown_element();
  const uint64_t id = mix_hash(value.whole.hash(), static_cast<uint64_t>(dtype));
  return {n.facts.size_near(value.whole, id, std::min(value.whole.least(), 1.0))};
}

Element combine(const Inference& n, const Element& a, const Element& b, OnIntegers on_integers,
                OnNumbers on_numbers) {
  if (!is_floating(n.in(0).dtype) && !is_floating(n.inputs.back()->dtype))
    return {on_integers(a.whole, b.whole)};
  if (!a.number() || !b.number() || !on_numbers) return scale_symbolic(n, a, b);
  const double result = on_numbers(*a.number(), *b.number());
  if (is_floating(n.outputs[0].dtype)) return {1, result};
  return n.outputs[0].dtype == DType::Bool ? Element{result != 0 ? 1 : 0} : unknown_element();
}

Rule elementwise(OnIntegers on_integers = nullptr, OnNumbers on_numbers = nullptr,
                 DType result = DType::Undefined) {
  return [=](Inference& n) {
    if (result != DType::Undefined) n.out().dtype = result;
    Exprs shape;
    for (size_t i = 0; i < n.inputs.size(); ++i) shape = broadcast_shapes(shape, n.shape(i));
    n.out().shape = shape;
    if (!on_integers || !n.in(0).elements) return;
    auto total = broadcast_elements(n.in(0), shape);
    for (size_t i = 1; total && i < n.inputs.size(); ++i) {
      const auto next = broadcast_elements(n.in(i), shape);
      if (!next) return;
      std::ranges::transform(
          *total, *next, total->begin(), [&](const Element& a, const Element& b) {
            return stored(combine(n, a, b, on_integers, on_numbers), n.out().dtype);
          });
    }
    n.out().elements = std::move(total);
  };
}

template <class Map>
void map_elements(Inference& n, Map map) {
  n.out().shape = n.in(0).shape;
  n.out().elements = n.in(0).elements;
  if (!n.out().elements) return;
  for (Element& value : *n.out().elements) value = stored(map(value), n.out().dtype);
}

Rule unary(Element (*on_expr)(const Element&), double (*on_number)(double)) {
  return [=](Inference& n) {
    map_elements(n, [&](const Element& value) {
      if (is_floating(n.in(0).dtype) && value.number())
        return Element{1, on_number(*value.number())};
      return on_expr ? on_expr(value) : unknown_element();
    });
  };
}

void cast(Inference& n) {
  const DType to = n.out().dtype =
      n.op.is("CastLike") ? n.in(1).dtype : dtype_from_onnx(n.op.integer("to"));
  map_elements(n, [&](const Element& value) -> Element {
    const std::optional<double> number = value.number();
    if (to == DType::Bool)
      return {number ? Expr(*number != 0 ? 1 : 0)
                     : Expr(1) - is_equal(value.scale == 0 ? 0 : value.whole, 0)};
    if (is_floating(to)) return as_float(n, value, to);
    if (!is_floating(n.in(0).dtype)) return value;
    if (number)
      return std::abs(*number) < 1e18 ? Element{static_cast<int64_t>(*number)} : unknown_element();
    return value.whole.least() >= 0 && value.scale >= 0
               ? Element{scaled_length(value.whole, value.scale)}
               : unknown_element();
  });
}

void where(Inference& n) {
  n.out().dtype = n.in(1).dtype;
  const Exprs& shape =
      n.out().shape.emplace(broadcast_shapes(n.shape(0), broadcast_shapes(n.shape(1), n.shape(2))));
  auto chosen = broadcast_elements(n.in(0), shape);
  const auto yes = broadcast_elements(n.in(1), shape);
  const auto no = broadcast_elements(n.in(2), shape);
  if (!chosen || !yes || !no) return;
  for (size_t i = 0; i < chosen->size(); ++i) {
    const Expr test = (*chosen)[i].whole;
    (*chosen)[i] = test == 1 ? (*yes)[i] : (test == 0 ? (*no)[i] : unknown_element());
  }
  n.out().elements = std::move(chosen);
}

Rule reduction(OnIntegers on_integers = nullptr, OnNumbers on_numbers = nullptr) {
  return [=](Inference& n) {
    const Exprs& shape = n.shape();
    const std::vector<size_t> axes = n.axes(1, shape.size()).value_or(std::vector<size_t>());
    const bool reduces_all = axes.empty() && n.op.integer("noop_with_empty_axes") == 0;
    Exprs& reduced = n.out().shape.emplace();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const bool is_reduced = reduces_all || std::ranges::count(axes, axis) > 0;
      if (!is_reduced || n.op.integer("keepdims", 1) != 0)
        reduced.push_back(is_reduced ? 1 : shape[axis]);
    }
    const std::optional<std::vector<Element>>& values = n.in(0).elements;
    if (!on_integers || !values || values->empty() || product(reduced) != 1) return;
    n.out().elements = {std::accumulate(values->begin() + 1, values->end(), values->front(),
                                        [&](const Element& a, const Element& b) {
                                          return stored(combine(n, a, b, on_integers, on_numbers),
                                                        n.out().dtype);
                                        })};
  };
}

Expr sum(const Expr& a, const Expr& b) { return a + b; }
Expr times(const Expr& a, const Expr& b) { return a * b; }
Expr lesser(const Expr& a, const Expr& b) { return min(a, b); }
Expr greater(const Expr& a, const Expr& b) { return max(a, b); }
double lesser_number(double a, double b) { return a < b || std::isnan(a) ? a : b; }
double greater_number(double a, double b) { return a > b || std::isnan(a) ? a : b; }

void add_binary_rules(Rules& rules) {
  rules["Add"] = rules["Sum"] = elementwise(sum, [](double a, double b) { return a + b; });
  rules["Sub"] = elementwise([](const Expr& a, const Expr& b) { return a - b; },
                             [](double a, double b) { return a - b; });
  rules["Mul"] = rules["And"] = elementwise(times, [](double a, double b) { return a * b; });
  rules["Div"] = elementwise(truncating_div, [](double a, double b) { return a / b; });
  // With fmod, a negative dividend gives a negative remainder.
  rules["Mod"] = [](Inference& n) {
    elementwise(n.op.integer("fmod") == 0 ? floor_remainder : plain_remainder)(n);
  };
  rules["Min"] = elementwise(lesser, lesser_number);
  rules["Max"] = rules["Or"] = elementwise(greater, greater_number);
  for (const char* type :
       {"Pow", "Mean", "Xor", "BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor"})
    rules[type] = elementwise();

  const auto comparison = [](OnIntegers on_integers, OnNumbers on_numbers) {
    return elementwise(on_integers, on_numbers, DType::Bool);
  };
  rules["Equal"] = comparison(is_equal, [](double a, double b) -> double { return a == b; });
  rules["Less"] = comparison(is_less, [](double a, double b) -> double { return a < b; });
  rules["Greater"] = comparison([](const Expr& a, const Expr& b) { return is_less(b, a); },
                                [](double a, double b) -> double { return a > b; });
  rules["LessOrEqual"] =
      comparison([](const Expr& a, const Expr& b) { return Expr(1) - is_less(b, a); },
                 [](double a, double b) -> double { return a <= b; });
  rules["GreaterOrEqual"] =
      comparison([](const Expr& a, const Expr& b) { return Expr(1) - is_less(a, b); },
                 [](double a, double b) -> double { return a >= b; });
}

}  // namespace

void add_arithmetic_rules(Rules& rules) {
  add_binary_rules(rules);
  rules["Floor"] = unary([](const Element& x) { return Element{scaled_length(x.whole, x.scale)}; },
                         [](double x) { return std::floor(x); });
  rules["Ceil"] =
      unary([](const Element& x) { return Element{scaled_length(x.whole * -1, x.scale) * -1}; },
            [](double x) { return std::ceil(x); });
  rules["Neg"] = unary([](const Element& x) { return Element{x.whole * -1, x.scale}; },
                       [](double x) { return -x; });
  rules["Abs"] =
      unary([](const Element& x) { return Element{max(x.whole, x.whole * -1), std::abs(x.scale)}; },
            [](double x) { return std::abs(x); });
  rules["Not"] = unary([](const Element& x) { return Element{Expr(1) - x.whole}; }, nullptr);
  rules["Sqrt"] = unary(nullptr, [](double x) { return std::sqrt(x); });
  rules["Reciprocal"] = unary(nullptr, [](double x) { return 1 / x; });
  rules["Cast"] = rules["CastLike"] = cast;
  rules["Where"] = where;

  rules["ReduceSum"] = reduction(sum);
  rules["ReduceProd"] = reduction(times);
  rules["ReduceMin"] = reduction(lesser, lesser_number);
  rules["ReduceMax"] = reduction(greater, greater_number);
  for (const char* type :
       {"ReduceMean", "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceSumSquare"})
    rules[type] = reduction();
}

}  // namespace ortdiag::graph
