// Elementwise operators with two or more inputs, which broadcast.
#include "kernels/map.cuh"
#include "kernels/movement.hpp"
#include "ops/gelu.cuh"
#include "ops/registry.hpp"

namespace ortdiag::cuda {
namespace {

// The result's type is spelled out. nvcc's host pass deduces another from a device function than
// its device pass, and then launches a kernel that does not exist.
#define ORTDIAG_BINARY(Name, Result, expression)   \
  struct Name {                                    \
    template <class T>                             \
    __device__ Result operator()(T a, T b) const { \
      return expression;                           \
    }                                              \
  }

// An integer division by zero is undefined in C++; it gives zero here.
template <class T>
__device__ T quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0) return 0;
  }
  return a / b;
}

template <class T>
__device__ T remainder_with_dividends_sign(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return b == 0 || b == -1 ? 0 : a % b;
  } else {
    return std::fmod(a, b);
  }
}

template <class T>
__device__ T remainder_with_divisors_sign(T a, T b) {
  const T rest = remainder_with_dividends_sign(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class T>
__device__ T power(T base, T exponent) {
  if (exponent == 2) return base * base;  // As in every decomposed normalisation.
  if constexpr (std::is_integral_v<T>) {
    if (exponent < 0) return base == 1 || base == -1 ? (exponent % 2 == 0 ? 1 : base) : 0;
    std::make_unsigned_t<T> result = 1;
    for (std::make_unsigned_t<T> factor = base; exponent > 0; exponent /= 2) {
      if (exponent % 2 == 1) result *= factor;
      factor *= factor;
    }
    return static_cast<T>(result);
  } else {
    return std::pow(base, exponent);
  }
}

ORTDIAG_BINARY(Sub, T, a - b);
ORTDIAG_BINARY(Mul, T, a* b);
ORTDIAG_BINARY(Div, T, quotient(a, b));
ORTDIAG_BINARY(Fmod, T, remainder_with_dividends_sign(a, b));
ORTDIAG_BINARY(Mod, T, remainder_with_divisors_sign(a, b));
ORTDIAG_BINARY(Pow, T, power(a, b));
ORTDIAG_BINARY(PRelu, T, a < 0 ? a * b : a);
ORTDIAG_BINARY(Equal, bool, a == b);
ORTDIAG_BINARY(Less, bool, a < b);
ORTDIAG_BINARY(LessOrEqual, bool, a <= b);
ORTDIAG_BINARY(And, bool, a&& b);
ORTDIAG_BINARY(Or, bool, a || b);
ORTDIAG_BINARY(Xor, bool, a != b);

struct Where {
  template <class T>
  __device__ T operator()(bool condition, T a, T b) const {
    return condition ? a : b;
  }
};

// The bounds are inputs on the GPU, or attributes before opset 11.
template <class T>
struct Clip {
  const T* low;
  const T* high;
  Wide<T> default_low;
  Wide<T> default_high;
  __device__ Wide<T> operator()(Wide<T> x) const {
    return Smaller{}(Larger{}(x, low ? widen(*low) : default_low),
                     high ? widen(*high) : default_high);
  }
};

TensorView broadcast_output(Call& call) {
  Shape shape;
  for (size_t i = 0; i < call.op.inputs.size(); ++i) shape = broadcast(shape, call.input(i).shape);
  return call.output(0, shape);
}

template <class Function, class Allowed = Numbers>
void combine(const Device& device, const TensorView& out, const TensorView& a,
             const TensorView& b) {
  Allowed::dispatch(a.dtype, [&]<class T>() {
    constexpr bool kIsTest = std::is_same_v<decltype(Function{}(Wide<T>{}, Wide<T>{})), bool>;
    map_broadcast<std::conditional_t<kIsTest, bool, T>, T, T>(device, Function{}, out, a, b);
  });
}

// Folds any number of inputs from the left.
template <class Function, class Allowed = Numbers>
void fold(Call& call) {
  const TensorView out = broadcast_output(call);
  if (call.op.inputs.size() == 1) return convert(call.device, out, call.input(0));
  for (size_t i = 1; i < call.op.inputs.size(); ++i) {
    combine<Function, Allowed>(call.device, out, i == 1 ? call.input(0) : out, call.input(i));
  }
}

template <class Function>
void swapped(Call& call) {
  combine<Function>(call.device, broadcast_output(call), call.input(1), call.input(0));
}

void pow(Call& call) {
  const TensorView out = broadcast_output(call);
  // An integer base with a fractional exponent goes through double.
  const DType type =
      is_floating(out.dtype) || !is_floating(call.op.inputs[1]) ? out.dtype : DType::Double;
  const auto typed = [&](const TensorView& x) {
    if (x.dtype == type) return x;
    const TensorView converted = call.scratch(type, to_shape(x.shape));
    convert(call.device, converted, x);
    return converted;
  };
  const TensorView result = out.dtype == type ? out : call.scratch(type, to_shape(out.shape));
  combine<Pow>(call.device, result, typed(call.input(0)), typed(call.input(1)));
  if (out.dtype != type) convert(call.device, out, result);
}

void mod(Call& call) {
  if (call.op.integer("fmod") != 0) return fold<Fmod>(call);
  call.require(!is_floating(call.op.inputs[0]), "fmod=1 for floating-point inputs");
  fold<Mod, Types<int32_t, int64_t>>(call);
}

void where(Call& call) {
  const TensorView out = broadcast_output(call);
  dispatch_size(out.element_bytes(), [&]<class T>() {
    map_broadcast<T, bool, T, T>(call.device, Where{}, out, call.input(0), call.input(1),
                                 call.input(2));
  });
}

void clip(Call& call) {
  const TensorView x = call.input(0);
  const TensorView y = call.output(0, x.shape);
  for (const size_t bound : {1, 2})
    call.require(call.input(bound).count() == 1, "bounds of one element");
  Types<float, __half, double, int64_t>::dispatch(x.dtype, [&]<class T>() {
    const auto bound = [&](const char* name, Wide<T> none) {
      return call.op.has(name) ? static_cast<Wide<T>>(call.op.real(name, 0)) : none;
    };
    const Clip<T> function{call.input(1).as<T>(), call.input(2).as<T>(),
                           bound("min", kLowest<Wide<T>>), bound("max", kHighest<Wide<T>>)};
    map_dense<T, T>(call.device, function, y, x);
  });
}

}  // namespace

Registry binary_ops() {
  using Bools = Types<bool>;
  return {
      {"Add", fold<Plus>},
      {"And", fold<And, Bools>},
      {"Clip", clip},
      {"Div", fold<Div>},
      {"Equal", fold<Equal, Types<float, __half, double, int32_t, int64_t, bool>>},
      {"Greater", swapped<Less>},
      {"GreaterOrEqual", swapped<LessOrEqual>},
      {"Less", fold<Less>},
      {"LessOrEqual", fold<LessOrEqual>},
      {"Max", fold<Larger>},
      {"Min", fold<Smaller>},
      {"Mod", mod},
      {"Mul", fold<Mul>},
      {"Or", fold<Or, Bools>},
      {"PRelu", fold<PRelu, Floats>},
      {"Pow", pow},
      {"Sub", fold<Sub>},
      {"Sum", fold<Plus>},
      {"Where", where},
      {"Xor", fold<Xor, Bools>},
      {"com.microsoft.BiasGelu", fold<AfterBias<Gelu>, Floats>},
  };
}

}  // namespace ortdiag::cuda
