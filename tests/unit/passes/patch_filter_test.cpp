#include "run_pass.hpp"

namespace ortdiag::testing::patch_filter_test {

TEST_CASE("screening: a change that would split an island of CPU nodes is dropped") {
  const char* graph = R"(
    g (float[4] x) => (y) { a = Hardmax(x)  b = Tan(a)  y = Hardmax(b) })";
  CHECK(PassRun(passes::kEquivalents, graph).declines("would add a copy"));
}

TEST_CASE("screening: twenty kernels do not pay for four elements") {
  const char* graph = R"(
    g (float[4] x) => (y) {
    a = Neg(x)  b = Atan(a)  y = Neg(b) })";
  CHECK(PassRun(passes::kEquivalents, graph, {.weighs_cost = true}).declines("would take longer"));
}

TEST_CASE("screening: three kernels pay for a large tensor") {
  const char* graph = R"(
    g (float[100000] x) => (y) {
    a = Neg(x)  b = Tan(a)  y = Neg(b) })";
  const PassRun run(passes::kEquivalents, graph, {.weighs_cost = true});
  CHECK(run.gives(R"(
    a = Neg(x)
    t1 = Sin(a)
    t2 = Cos(a)
    b = Div(t1, t2)
    y = Neg(b))"));
}

TEST_CASE("screening: a change must not multiply the memory") {
  const char* graph = R"(
    g (float[100000000] x) => (y) {
    a = Neg(x)  b = Asinh(a)  y = Neg(b) })";
  CHECK(PassRun(passes::kEquivalents, graph, {.weighs_cost = true}).declines("peak memory"));
}

TEST_CASE("screening: nor may it multiply a memory that is small only at the default sizes") {
  const char* graph = R"(
    g (uint8[N, 21, 64, W] x) => (y) { a = Transpose<perm = [0, 1, 3, 2]>(x)  y = ArgMax<axis = 1>(a) })";
  CHECK(PassRun(passes::kTypes, graph, {.weighs_cost = true}).declines("at large sizes"));
}

}  // namespace ortdiag::testing::patch_filter_test
