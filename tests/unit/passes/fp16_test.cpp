#include <fmt/format.h>

#include "run_pass.hpp"

namespace ortdiag::testing::fp16_test {

std::string after_product(const std::string& rest) {
  return fmt::format(R"(g (float[3, 2] x, int64[3, 2] mask) => (y)
    <float[2, 2] w = {{1, 2, 3, 4}}, float large = {{9000}}, float low = {{-3e38}}, float eps = {{1e-12}}> {{
    p = MatMul(x, w)  {} }})",
                     rest);
}

TEST_CASE("fp16: one Cast at each end") {
  CHECK(PassRun(passes::kFp16, after_product("y = Relu(p)")).gives(R"(
    t1 = Cast<to = 10>(x)  t2 = MatMul(t1, {1, 2, 3, 4})  t3 = Relu(t2)  y = Cast<to = 1>(t3))"));
}

TEST_CASE("fp16: a run shows what would overflow") {
  const PassRun run(passes::kFp16, after_product("m = Mul(p, large)  y = Neg(m)"));
  CHECK(run.types() == "Cast MatMul Cast Mul Neg");
  CHECK(run.declines("too near float16's limit"));
}

TEST_CASE("fp16: a norm stays wide from its squares to its division, and so does an angle") {
  const PassRun norm(
      passes::kFp16,
      after_product(
          "q = Mul(p, p)  m = ReduceMean(q)  a = Add(m, eps)  r = Sqrt(a)  y = Div(p, r)"));
  CHECK(norm.types() == "Cast MatMul Cast Mul ReduceMean Add Sqrt Div");
  CHECK(PassRun(passes::kFp16, after_product("y = Sin(p)")).declines("too coarse"));
}

TEST_CASE("fp16: a mask stays finite") {
  const std::string graph =
      after_product("b = Cast<to = 9>(mask)  m = Where(b, p, low)  y = Softmax(m)");
  CHECK(PassRun(passes::kFp16, graph).has("-3e+04"));
  CHECK(PassRun(passes::kFp16, graph, {.may_assume = false}).has("-3e+38"));
}

TEST_CASE("fp16: so does a mask that is an input") {
  const char* graph = R"(g (float[2, 2] x, float[2, 2] bias) => (y) <float[2, 2] w = {1, 2, 3, 4}> {
    p = MatMul(x, w)  m = Add(p, bias)  y = Softmax(m) })";
  CHECK(PassRun(passes::kFp16, graph).has("Max(bias, -3e+04)"));
}

TEST_CASE("fp16: a node with no float16 kernel stays") {
  CHECK(PassRun(passes::kFp16, after_product("y = Atan(p)")).declines("no float16 kernel"));
}

TEST_CASE("fp16: arithmetic with no layer in it is not worth two Casts") {
  CHECK(PassRun(passes::kFp16, "g (float[N] x) => (y) { y = Relu(x) }").changes_nothing());
}

}  // namespace ortdiag::testing::fp16_test
