#include "run_pass.hpp"

namespace ortdiag::testing::shapes_test {

TEST_CASE("shapes: a Reshape's target becomes constant") {
  const char* graph = R"(
    g (float[N, T] x) => (y) <int64[1] two = {2}> {
    n = Shape<end = 1>(x)  t = Shape<start = 1>(x)  b = Concat<axis = 1>(x, x)
    s = Concat<axis = 0>(n, two, t)  y = Reshape(b, s) })";
  const PassRun run(passes::kShapes, graph, {.assumes_sizes = true});
  CHECK(run.gives(R"(
    b = Concat<axis = 1>(x, x)
    y = Reshape(b, {0, 2, -1}))"));
}

TEST_CASE("shapes: no tensor is computed only for its shape") {
  const char* graph = R"(
    g (float[N, H, W] x, float[M] flat) => (y, z) {
    t = Transpose<perm = [2, 1, 0]>(x)  s = Shape(t)  n = Neg(x)  z = Transpose<perm = [2, 1, 0]>(n)  y = Reshape(flat, s) })";
  CHECK(PassRun(passes::kShapes, graph).has("Shape(z)"));
}

TEST_CASE("shapes: an image's GroupNorm keeps the form that other optimizers know") {
  const char* graph = R"(
    g (float[N, 4, H, W] x) => (y) <int64[3] grouped = {0, 2, -1}, float[2] one = {1, 1}> {
    t = Neg(x)  r = Reshape(t, grouped)  n = InstanceNormalization(r, one, one)  s = Shape(t)  y = Reshape(n, s) })";
  CHECK(PassRun(passes::kShapes, graph).changes_nothing());
}

TEST_CASE("shapes: no -1 stands beside a size that may be 0") {
  const char* graph = R"(
    g (float[N, T] x) => (y) <int64[1] two = {2}> {
    n = Shape<end = 1>(x)  t = Shape<start = 1>(x)  b = Concat<axis = 1>(x, x)
    s = Concat<axis = 0>(n, two, t)  y = Reshape(b, s) })";
  CHECK(PassRun(passes::kShapes, graph).changes_nothing());
}

TEST_CASE("shapes: the model's own -1 proves that a size is not 0") {
  const char* graph = R"(
    g (float[N, T, 4] x) => (y) <int64[1] rest = {-1}> {
    n = Shape<end = 1>(x)  s = Concat<axis = 0>(n, rest)  y = Reshape(x, s) })";
  const PassRun run(passes::kShapes, graph);
  CHECK(run.gives("y = Reshape(x, {0, -1})"));
}

TEST_CASE("shapes: Resize sizes become scales") {
  const char* graph = R"(
    g (float[1, 1, H, W] x) => (y) <int64[4] k = {1, 1, 2, 2}> {
    s = Shape(x)  z = Mul(s, k)  y = Resize(x, , , z) })";
  const PassRun run(passes::kShapes, graph, {.assumes_sizes = true});
  CHECK(run.gives("y = Resize(x, , {1, 1, 2, 2})"));
}

TEST_CASE("shapes: sizes that are no multiple stay") {
  const char* graph = R"(
    g (float[1, 1, H, W] x) => (y) <int64[4] k = {0, 0, 2, 2}> {
    s = Shape(x)  z = Add(s, k)  y = Resize(x, , , z) })";
  CHECK(PassRun(passes::kShapes, graph, {.assumes_sizes = true}).changes_nothing());
}

TEST_CASE("shapes: a waveform may be too long for a scale") {
  const char* graph = R"(
    g (float[1, 1, T] x) => (y) <int64[3] k = {1, 1, 3}> {
    s = Shape(x)  z = Mul(s, k)  y = Resize(x, , , z) })";
  CHECK(PassRun(passes::kShapes, graph, {.assumes_sizes = true})
            .declines("may not hold so long an axis"));
}

TEST_CASE("shapes: a guard against 0 stays") {
  const char* graph = R"(
    g (float[N] x) => (y) <int64[1] one = {1}> { n = Shape(x)  y = Max(n, one) })";
  CHECK(PassRun(passes::kShapes, graph).changes_nothing());
}

TEST_CASE("shapes: int32 arithmetic may overflow") {
  const char* graph = R"(
    g (float[N] x) => (y) <int32[1] k = {1000003}> {
    n = Shape(x)  c = Cast<to = 6>(n)  m = Mul(c, k)  a = Abs(m)  y = Neg(a) })";
  CHECK(PassRun(passes::kShapes, graph, {.assumes_sizes = true}).changes_nothing());
}

TEST_CASE("shapes: int64 arithmetic may overflow too") {
  const char* graph = R"(
    g (float[N] x) => (y) <int64[1] k = {7046029254386353131}> {
    n = Shape(x)  m = Mul(n, k)  a = Abs(m)  y = Neg(a) })";
  CHECK(PassRun(passes::kShapes, graph, {.assumes_sizes = true}).changes_nothing());
}

TEST_CASE("shapes: a size that went through float32 is another size") {
  const char* graph = R"(
    g (float[T] x) => (y) {
    n = Shape(x)  f = Cast<to = 1>(n)  i = Cast<to = 7>(f)  y = Sub(i, n) })";
  CHECK(PassRun(passes::kShapes, graph, {.assumes_sizes = true}).changes_nothing());
}

TEST_CASE("shapes: two axes of one name are two sizes") {
  const char* graph = R"(
    g (float[N] a, float[N] b) => (y) { p = Shape(a)  q = Shape(b)  y = Sub(p, q) })";
  CHECK(PassRun(passes::kShapes, graph, {.assumes_sizes = true}).changes_nothing());
}

TEST_CASE("shapes: a window may not fit") {
  const char* graph = R"(
    g (float[1, 1, H] x) => (p, y) <int64[3] k = {1, 1, 2}, float one = {1}> {
    p = MaxPool<kernel_shape = [2], strides = [2]>(x)
    s = Shape(x)  half = Div(s, k)  y = Expand(one, half) })";
  CHECK(PassRun(passes::kShapes, graph, {.assumes_sizes = true}).changes_nothing());
}

TEST_CASE("shapes: an output's declared shape is not relied on") {
  const char* graph = R"(
    g (float[1, 1, H] x) => (float[1, 1, 32] a, y) <float one = {1}> {
    a = MaxPool<kernel_shape = [1], strides = [2]>(x)
    b = AveragePool<kernel_shape = [1], strides = [2]>(x)  s = Shape(b)  y = Expand(one, s) })";
  CHECK(
      PassRun(passes::kShapes, graph, {.assumes_sizes = true}).declines("output's declared shape"));
}

}  // namespace ortdiag::testing::shapes_test
