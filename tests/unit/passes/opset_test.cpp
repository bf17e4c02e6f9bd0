#include "run_pass.hpp"

namespace ortdiag::testing::opset_test {

TEST_CASE("opset: moving down renames GridSample's mode") {
  const char* graph = R"(
    g (float[1, 1, 4, 4] x, float[1, 4, 4, 2] p) => (y) {
    a = Neg(x)  b = GridSample<mode = "linear">(a, p)  y = Neg(b) })";
  const PassRun run(passes::kOpset, graph, {.opset = 20, .release = "1.22"});
  CHECK(run.gives(R"(
    a = Neg(x)
    b = GridSample<mode = "bilinear">(a, p)
    y = Neg(b))"));
}

TEST_CASE("opset: a Gelu does not hold the model at opset 20") {
  const char* graph = R"(
    g (float[N, 4] x) => (y) { a = Gelu(x)  b = ReduceMax(a)  y = Neg(b) })";
  const PassRun run(passes::kOpset, graph, {.opset = 20, .release = "1.22"});
  CHECK(run.gives(R"(
    t1 = Div(x, 1.41)
    t2 = Erf(t1)
    t3 = Mul(x, 0.5)
    t4 = Add(t2, 1)
    a = Mul(t3, t4)
    b = ReduceMax(a)
    y = Neg(b))"));
}

TEST_CASE("opset: an old Upsample keeps its meaning") {
  const char* graph = R"(
    g (float[1, 2, 6, 8] b, float16[4] h) => (c, z)
    <float[4] up = {1, 1, 1.5, 2}, float[4] down = {1, 1, 0.7, 0.4}> {
    c = Upsample<mode = "linear">(b, up)  n = Neg(h)  m = Clip<max = 0.5>(n)  z = Neg(m) })";
  const PassRun run(passes::kOpset, graph, {.opset = 9});
  CHECK(run.gives(R"(
    c = Resize<coordinate_transformation_mode = "asymmetric", mode = "linear", nearest_mode = "floor">(b, , {1, 1, 1.5, 2})
    n = Neg(h)
    m = Clip(n, -inf, 0.5)
    z = Neg(m))"));
}

TEST_CASE("opset: an old Resize rounds up to shrink") {
  const char* graph = R"(
    g (float[1, 2, 6, 8] b, float16[4] h) => (c, z)
    <float[4] up = {1, 1, 1.5, 2}, float[4] down = {1, 1, 0.7, 0.4}> {
    c = Resize(b, down)  n = Neg(h)  m = Clip<max = 0.5>(n)  z = Neg(m) })";
  const PassRun run(passes::kOpset, graph, {.opset = 10});
  CHECK(run.gives(R"(
    c = Resize<coordinate_transformation_mode = "asymmetric", mode = "nearest", nearest_mode = "ceil">(b, , {1, 1, 0.7, 0.4})
    n = Neg(h)
    m = Clip(n, -inf, 0.5)
    z = Neg(m))"));
}

TEST_CASE("opset: an old Softmax spans the later axes") {
  const char* graph = R"(
    g (float[1, 2, 6, 8] b, float16[4] h) => (c, z)
    <float[4] up = {1, 1, 1.5, 2}, float[4] down = {1, 1, 0.7, 0.4}> {
    c = Softmax(b)  n = Neg(h)  m = Clip<max = 0.5>(n)  z = Neg(m) })";
  const PassRun run(passes::kOpset, graph, {.opset = 10});
  CHECK(run.gives(R"(
    t1 = Flatten<axis = 1>(b)
    t2 = Softmax(t1)
    t3 = Shape(b)
    c = Reshape(t2, t3)
    n = Neg(h)
    m = Clip(n, -inf, 0.5)
    z = Neg(m))"));
}

TEST_CASE("opset: an operator may be too new") {
  const char* graph = R"(
    g (float[1, 1, 4] x, float[4] w) => (y) {
    a = Swish(x)  b = MaxPool<kernel_shape = [2]>(a)  y = Neg(b) })";
  CHECK(PassRun(passes::kOpset, graph, {.opset = 24}).declines("cannot express Swish"));
}

TEST_CASE("opset: AveragePool changes its border at opset 19") {
  const char* graph = R"(
    g (float[1, 1, 7] x) => (y) {
    a = Neg(x)
    b = AveragePool<kernel_shape = [2], strides = [2], ceil_mode = 1, count_include_pad = 1>(a)
    y = Neg(b) })";
  CHECK(PassRun(passes::kOpset, graph, {.opset = 19, .release = "1.22"})
            .declines("cannot express AveragePool"));
}

TEST_CASE("opset: float16 may not hold an attribute that becomes an input") {
  const char* graph = R"(
    g (float16[4] x) => (y) { a = Neg(x)  b = Clip<min = 1e-12>(a)  y = Neg(b) })";
  CHECK(PassRun(passes::kOpset, graph, {.opset = 10}).declines("cannot express Clip"));
}

TEST_CASE("opset: the layers of opset 23 are spelled out for a release without it") {
  const char* graph = R"(
    g (float[2, 3, 32] x, float[2, 3, 16] k, float[2, 2, 4, 8] past, float[2, 3, 2] angles, float[32] w, float[3, 7] bias) => (y, keys, values) {
    n = RMSNormalization(x, w)  q = RotaryEmbedding<num_heads = 4, rotary_embedding_dim = 4>(n, angles, angles)
    y, keys, values = Attention<q_num_heads = 4, kv_num_heads = 2, is_causal = 1>(q, k, k, bias, past, past) })";
  const PassRun run(passes::kOpset, graph, {.opset = 23, .release = "1.22"});
  CHECK(run.opset() < 23);
  CHECK(run.has("Softmax"));
}

}  // namespace ortdiag::testing::opset_test
