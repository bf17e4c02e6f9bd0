#include "kernels/map.cuh"
#include "ops/gelu.cuh"
#include "ops/registry.hpp"

namespace ortdiag::cuda {
namespace {

// A function of x, which may use the attributes a and b.
#define ORTDIAG_UNARY(Name, expression)     \
  struct Name {                             \
    float a = 0;                            \
    float b = 0;                            \
    template <class T>                      \
    __device__ auto operator()(T x) const { \
      return expression;                    \
    }                                       \
  }

template <class T>
__device__ T unit_clamp(T x) {
  return Smaller{}(Larger{}(x, T{0}), T{1});
}

ORTDIAG_UNARY(Abs, std::abs(x));
ORTDIAG_UNARY(Ceil, std::ceil(x));
ORTDIAG_UNARY(Cos, std::cos(x));
ORTDIAG_UNARY(Elu, x < 0 ? a * std::expm1(x) : x);
ORTDIAG_UNARY(Erf, std::erf(x));
ORTDIAG_UNARY(Exp, std::exp(x));
ORTDIAG_UNARY(Floor, std::floor(x));
ORTDIAG_UNARY(HardSigmoid, unit_clamp(a* x + b));
ORTDIAG_UNARY(HardSwish, x* unit_clamp(x*(T{1} / 6) + T{0.5}));
ORTDIAG_UNARY(IsInf, std::isinf(x) && (x > 0 ? a : b) != 0);
ORTDIAG_UNARY(IsNaN, std::isnan(x));
ORTDIAG_UNARY(LeakyRelu, x < 0 ? a * x : x);
ORTDIAG_UNARY(Log, std::log(x));
ORTDIAG_UNARY(Neg, -x);
ORTDIAG_UNARY(Not, !x);
ORTDIAG_UNARY(QuickGelu, x* sigmoid(a* x));
ORTDIAG_UNARY(Reciprocal, 1 / x);
ORTDIAG_UNARY(Relu, x < 0 ? 0 : x);
ORTDIAG_UNARY(Round, std::rint(x));
ORTDIAG_UNARY(Selu, b*(x < 0 ? a * std::expm1(x) : x));
ORTDIAG_UNARY(Sigmoid, sigmoid(x));
ORTDIAG_UNARY(Sign, x > 0 ? 1 : (x < 0 ? -1 : x));
ORTDIAG_UNARY(Sin, std::sin(x));
ORTDIAG_UNARY(Softplus, Larger{}(x, T{0}) + std::log1p(std::exp(-std::abs(x))));
ORTDIAG_UNARY(Softsign, x / (1 + std::abs(x)));
ORTDIAG_UNARY(Sqrt, std::sqrt(x));
ORTDIAG_UNARY(Tanh, std::tanh(x));
ORTDIAG_UNARY(ThresholdedRelu, x > a ? x : 0);

template <class Allowed = Floats, class Function>
void apply(Call& call, const Function& function) {
  const TensorView x = call.input(0);
  const TensorView y = call.output(0, x.shape);
  Allowed::dispatch(x.dtype, [&]<class T>() {
    constexpr bool kIsTest = std::is_same_v<Function, IsInf> || std::is_same_v<Function, IsNaN>;
    map_dense<std::conditional_t<kIsTest, bool, T>, T>(call.device, function, y, x);
  });
}

template <class Function, class Allowed = Floats>
void plain(Call& call) {
  apply<Allowed>(call, Function{});
}

void gelu(Call& call) {
  if (call.op.text("approximate", "none") == "tanh") return plain<TanhGelu>(call);
  plain<Gelu>(call);
}

void fast_gelu(Call& call) {
  const TensorView x = call.input(0);
  const TensorView bias = call.input(1);
  if (!bias) return plain<TanhGelu>(call);
  const TensorView y = call.output(0, x.shape);
  Floats::dispatch(x.dtype, [&]<class T>() {
    map_broadcast<T, T, T>(call.device, AfterBias<TanhGelu>{}, y, x, bias);
  });
}

void is_inf(Call& call) {
  const auto wanted = [&](const char* attribute) {
    return static_cast<float>(call.op.integer(attribute, 1));
  };
  apply(call, IsInf{wanted("detect_positive"), wanted("detect_negative")});
}

}  // namespace

Registry unary_ops() {
  return {
      {"Abs", plain<Abs, Numbers>},
      {"Ceil", plain<Ceil>},
      {"Cos", plain<Cos>},
      {"Elu", [](Call& c) { apply(c, Elu{c.op.real("alpha", 1)}); }},
      {"Erf", plain<Erf>},
      {"Exp", plain<Exp>},
      {"Floor", plain<Floor>},
      {"Gelu", gelu},
      {"HardSigmoid",
       [](Call& c) { apply(c, HardSigmoid{c.op.real("alpha", 0.2F), c.op.real("beta", 0.5F)}); }},
      {"HardSwish", plain<HardSwish>},
      {"IsInf", is_inf},
      {"IsNaN", plain<IsNaN>},
      {"LeakyRelu", [](Call& c) { apply(c, LeakyRelu{c.op.real("alpha", 0.01F)}); }},
      {"Log", plain<Log>},
      {"Neg", plain<Neg, Numbers>},
      {"Not", plain<Not, Types<bool>>},
      {"Reciprocal", plain<Reciprocal>},
      {"Relu", plain<Relu>},
      {"Round", plain<Round>},
      {"Selu",
       [](Call& c) {
         apply(c, Selu{c.op.real("alpha", 1.67326319F), c.op.real("gamma", 1.05070102F)});
       }},
      {"Sigmoid", plain<Sigmoid>},
      {"Sign", plain<Sign, Numbers>},
      {"Sin", plain<Sin>},
      {"Softplus", plain<Softplus>},
      {"Softsign", plain<Softsign>},
      {"Sqrt", plain<Sqrt>},
      {"Tanh", plain<Tanh>},
      {"ThresholdedRelu", [](Call& c) { apply(c, ThresholdedRelu{c.op.real("alpha", 1)}); }},
      {"com.microsoft.FastGelu", fast_gelu},
      {"com.microsoft.Gelu", plain<Gelu>},
      {"com.microsoft.QuickGelu", [](Call& c) { apply(c, QuickGelu{c.op.real("alpha", 1.702F)}); }},
  };
}

}  // namespace ortdiag::cuda
