#include "run_pass.hpp"

namespace ortdiag::testing::conv_folding_test {

TEST_CASE("conv-folding: a Pad of zeros becomes pads") {
  const char* graph = R"(
    g (float[N, 1, 4] x) => (y)
    <float[1, 1, 2] w = {1, 2}, int64[6] pads = {0, 0, 1, 0, 0, 2}, float fill = {0}> {
    p = Pad(x, pads, fill)  y = Conv(p, w) })";
  const PassRun run(passes::kConvFolding, graph);
  CHECK(run.gives("y = Conv<pads = [1, 2]>(x, {1, 2})"));
}

TEST_CASE("conv-folding: a Pad of ones stays") {
  const char* graph = R"(
    g (float[N, 1, 4] x) => (y)
    <float[1, 1, 2] w = {1, 2}, int64[6] pads = {0, 0, 1, 0, 0, 2}, float fill = {1}> {
    p = Pad(x, pads, fill)  y = Conv(p, w) })";
  CHECK(PassRun(passes::kConvFolding, graph).changes_nothing());
}

TEST_CASE("conv-folding: a BatchNormalization scales the weights") {
  const char* graph = R"(
    g (float[N, 1, 4] x) => (y)
    <float[1, 1, 1] w = {3}, float[1] scale = {4}, float[1] one = {1}, float[1] variance = {4}> {
    c = Conv(x, w)  y = BatchNormalization(c, scale, one, one, variance) })";
  const PassRun run(passes::kConvFolding, graph);
  CHECK(run.gives("y = Conv(x, {6}, {-1})"));
}

TEST_CASE("conv-folding: float16 weights may underflow") {
  const char* graph = R"(
    g (float16[N, 1, 4] x) => (y)
    <float16[1, 1, 1] w = {8479}, float[1] scale = {0.01}, float[1] one = {1}, float[1] variance = {90000}> {
    c = Conv(x, w)  y = BatchNormalization(c, scale, one, one, variance) })";
  CHECK(PassRun(passes::kConvFolding, graph).declines("too small for their type"));
}

TEST_CASE("conv-folding: and may overflow") {
  const char* graph = R"(
    g (float16[N, 1, 4] x) => (y)
    <float16[1, 1, 1] w = {28672}, float[1] scale = {100}, float[1] one = {1}, float[1] variance = {1}> {
    c = Conv(x, w)  y = BatchNormalization(c, scale, one, one, variance) })";
  CHECK(PassRun(passes::kConvFolding, graph).declines("would overflow"));
}

TEST_CASE("conv-folding: a float16 bias may not hold a large mean") {
  const char* graph = R"(
    g (float16[N, 1, 4] x) => (y)
    <float16[1, 1, 1] w = {15360}, float[1] one = {1}, float[1] mean = {1013}> {
    c = Conv(x, w)  y = BatchNormalization(c, one, one, mean, one) })";
  CHECK(PassRun(passes::kConvFolding, graph).declines("so large a mean"));
}

TEST_CASE("conv-folding: a scale and a shift of each channel go into the weights") {
  const char* graph = R"(
    g (float[N, 1, 2] x) => (y) <float[2, 1, 1] w = {1, 2}, float[2, 1] scale = {3, 4}, float shift = {5}> {
    c = Conv(x, w)  m = Mul(scale, c)  y = Add(m, shift) })";
  CHECK(PassRun(passes::kConvFolding, graph).gives("y = Conv(x, {3, 8}, {5, 5})"));
}

TEST_CASE("conv-folding: a scale along another axis stays") {
  const char* graph = R"(
    g (float[N, 1, 2] x) => (y) <float[2, 1, 1] w = {1, 2}, float[2] scale = {3, 4}> {
    c = Conv(x, w)  y = Mul(c, scale) })";
  CHECK(PassRun(passes::kConvFolding, graph).changes_nothing());
}

}  // namespace ortdiag::testing::conv_folding_test
