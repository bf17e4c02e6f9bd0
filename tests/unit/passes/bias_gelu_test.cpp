#include "run_pass.hpp"

namespace ortdiag::testing::bias_gelu_test {

TEST_CASE("bias-gelu: the bias goes into either kind") {
  const char* exact =
      "g (float[N, 2] x) => (y) <float[2] b = {1, 2}> { a = Add(x, b)  y = Gelu(a) }";
  CHECK(PassRun(passes::kBiasGelu, exact, {.opset = 20})
            .gives("y = com.microsoft.BiasGelu(x, {1, 2})"));
  const char* factored =
      R"(g (float[N, 2] x) => (y) <float[2] b = {1, 2}, float half = {0.5}, float one = {1}, float root = {0.7978846}, float cubic = {0.044715}> {
    a = Add(x, b)  h = Mul(a, half)  s = Mul(a, root)  c = Mul(a, cubic)  q = Mul(c, a)  p = Add(q, one)  m = Mul(s, p)
    t = Tanh(m)  u = Add(t, one)  y = Mul(h, u) })";
  CHECK(PassRun(passes::kBiasGelu, factored).gives("y = com.microsoft.FastGelu(x, {1, 2})"));
}

TEST_CASE("bias-gelu: a term along another axis is no bias") {
  const char* graph =
      "g (float[2, 2] x) => (y) <float[2, 1] b = {1, 2}> { a = Add(x, b)  y = Gelu(a) }";
  CHECK(PassRun(passes::kBiasGelu, graph, {.opset = 20}).changes_nothing());
}

}  // namespace ortdiag::testing::bias_gelu_test
