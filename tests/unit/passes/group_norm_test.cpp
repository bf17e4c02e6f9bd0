#include "run_pass.hpp"

namespace ortdiag::testing::group_norm_test {

TEST_CASE("groupnorm: the portable form is no faster than PyTorch's, which stays") {
  const char* graph = R"(
    g (float[N, 4, D, H, W] x) => (y) <int64[3] grouped = {0, 2, -1}, float[2] one = {1, 1},
      float[4, 1, 1, 1] gamma = {1, 2, 3, 4}> {
    r = Reshape(x, grouped)  n = InstanceNormalization(r, one, one)
    s = Shape(x)  back = Reshape(n, s)  y = Mul(back, gamma) })";
  CHECK(PassRun(passes::kGroupNorm, graph, {.assumes_sizes = true}).changes_nothing());
}

TEST_CASE("groupnorm: a scale along another axis is no part of it") {
  const char* graph = R"(
    g (float[N, 4, 4, 4] x) => (y) <int64[3] grouped = {0, 2, -1}, float[2] one = {1, 1},
      float[4] gamma = {1, 2, 3, 4}> {
    r = Reshape(x, grouped)  n = InstanceNormalization(r, one, one)
    s = Shape(x)  back = Reshape(n, s)  y = Mul(back, gamma) })";
  const PassRun run(passes::kGroupNorm, graph,
                    {.assumes_sizes = true, .group_norm = passes::GroupNormForm::Contrib});
  CHECK(run.types() == "Transpose GroupNorm Transpose Mul");
}

TEST_CASE("groupnorm: the contrib form absorbs SiLU") {
  const char* graph = R"(
    g (float[N, 4, H, W] x) => (y) <int64[3] grouped = {0, 2, -1}, float[2] one = {1, 1},
      float[4, 1, 1] gamma = {1, 2, 3, 4}> {
    r = Reshape(x, grouped)  n = InstanceNormalization(r, one, one)
    s = Shape(x)  back = Reshape(n, s)  b = Mul(back, gamma)  e = Sigmoid(b)  y = Mul(b, e) })";
  const PassRun run(passes::kGroupNorm, graph,
                    {.assumes_sizes = true, .group_norm = passes::GroupNormForm::Contrib});
  CHECK(run.gives(R"(
    t1 = Transpose<perm = [0, 2, 3, 1]>(x)
    t2 = com.microsoft.GroupNorm<activation = 1, epsilon = 1e-05, groups = 2>(t1, {1, 2, 3, 4}, {1, 2, 3, 4})
    y = Transpose<perm = [0, 3, 1, 2]>(t2))"));
}

TEST_CASE("groupnorm: the contrib form takes a volume") {
  const char* graph = R"(
    g (float[N, 4, 3, 5, 2] x) => (y) <int64[3] grouped = {0, 2, -1}, float[2] one = {1, 1},
      float[4, 1, 1, 1] gamma = {1, 2, 3, 4}> {
    r = Reshape(x, grouped)  n = InstanceNormalization(r, one, one)
    s = Shape(x)  back = Reshape(n, s)  y = Mul(back, gamma) })";
  const PassRun run(passes::kGroupNorm, graph, {.group_norm = passes::GroupNormForm::Contrib});
  CHECK(run.gives(R"(
    t1 = Transpose<perm = [0, 2, 3, 4, 1]>(x)
    t2 = Reshape(t1, {0, 0, -1, 4})
    t3 = com.microsoft.GroupNorm<activation = 0, epsilon = 1e-05, groups = 2>(t2, {1, 2, 3, 4}, {1, 2, 3, 4})
    t4 = Shape(t1)
    t5 = Reshape(t3, t4)
    y = Transpose<perm = [0, 4, 1, 2, 3]>(t5))"));
}

TEST_CASE("groupnorm: the standard form raises the opset") {
  const char* graph = R"(
    g (float[N, 4, H, W] x) => (y) <int64[3] grouped = {0, 2, -1}, float[2] one = {1, 1},
      float[4, 1, 1] gamma = {1, 2, 3, 4}> {
    r = Reshape(x, grouped)  n = InstanceNormalization(r, one, one)
    s = Shape(x)  back = Reshape(n, s)  y = Mul(back, gamma) })";
  const PassRun run(
      passes::kGroupNorm, graph,
      {.opset = 17, .assumes_sizes = true, .group_norm = passes::GroupNormForm::Standard});
  CHECK(run.gives(R"(
    y = GroupNormalization<epsilon = 1e-05, num_groups = 2>(x, {1, 2, 3, 4}, {1, 2, 3, 4}))"));
  CHECK(PassRun(passes::kGroupNorm, graph,
                {.opset = 21, .group_norm = passes::GroupNormForm::Standard})
            .declines("may be empty"));
}

TEST_CASE("groupnorm: the mean and variance form is found") {
  const char* graph = R"(
    g (float[N, 4, 6] x) => (y) <int64[3] grouped = {0, 2, 12}, float eps = {0.001}> {
    r = Reshape(x, grouped)  m = ReduceMean<axes = [2]>(r)  d = Sub(r, m)  q = Mul(d, d)
    v = ReduceMean<axes = [2]>(q)  p = Add(v, eps)  root = Sqrt(p)  n = Div(d, root)
    s = Shape(x)  y = Reshape(n, s) })";
  const PassRun run(passes::kGroupNorm, graph, {.opset = 17, .assumes_sizes = true});
  CHECK(run.gives(R"(
    t1 = Reshape(x, {0, 2, -1})
    t2 = InstanceNormalization<epsilon = 0.001>(t1, {1, 1}, {0, 0})
    y = Reshape(t2, {0, 4, -1}))"));
}

// The second mean is a sum, divided by the last size of `counted`.
std::string with_two_means(const std::string& counted) {
  return R"graph(
    g (float[N, 4, L] x) => (y)
    <int64[3] grouped = {0, 2, -1}, int64[1] last = {2}, float eps = {0.001}> {
    r = Reshape(x, grouped)  m = ReduceMean(r, last)  d = Sub(r, m)  q = Mul(d, d)
    v = ReduceMean<keepdims = 0>(q, last)  u = Unsqueeze(v, last)  t = ReduceSum(r, last)
    k = Shape<start = 2>()graph" +
         counted + R"graph()  f = Cast<to = 1>(k)  mean = Div(t, f)  e = Sub(r, mean)
    p = Add(u, eps)  root = Sqrt(p)  i = Reciprocal(root)  n = Mul(e, i)
    s = Shape(x)  y = Reshape(n, s) })graph";
}

TEST_CASE("groupnorm: the mean may be taken twice, once as a sum") {
  const PassRun run(passes::kGroupNorm, with_two_means("r"), {.assumes_sizes = true});
  CHECK(run.gives(R"(
    t1 = Reshape(x, {0, 2, -1})
    t2 = InstanceNormalization<epsilon = 0.001>(t1, {1, 1}, {0, 0})
    y = Reshape(t2, {0, 4, -1}))"));
}

TEST_CASE("groupnorm: a sum over another count is no mean") {
  CHECK(
      PassRun(passes::kGroupNorm, with_two_means("x"), {.assumes_sizes = true}).changes_nothing());
}

TEST_CASE("groupnorm: the portable form lowers an opset that lacks its kernels") {
  const char* graph = R"(
    g (float[N, 4, L] x) => (y) <float[4] w = {1, 2, 3, 4}> {
    y = GroupNormalization<num_groups = 2>(x, w, w) })";
  const PassRun run(passes::kGroupNorm, graph, {.opset = 22, .assumes_sizes = true});
  CHECK(run.gives(R"(
    t1 = Reshape(x, {0, 2, -1})
    t2 = InstanceNormalization<epsilon = 1e-05>(t1, {1, 1}, {0, 0})
    t3 = Reshape(t2, {0, 4, -1})
    y = BatchNormalization<epsilon = 0.0078125>(t3, {1, 2, 3, 4}, {1, 2, 3, 4}, {0, 0, 0, 0}, {0.992, 0.992, 0.992, 0.992}))"));
}

TEST_CASE("groupnorm: an input that may be empty stays") {
  const char* graph = R"(
    g (float[N, 4, 6] x) => (y) <int64[3] grouped = {0, 2, 12}, float eps = {0.001}> {
    r = Reshape(x, grouped)  m = ReduceMean<axes = [2]>(r)  d = Sub(r, m)  q = Mul(d, d)
    v = ReduceMean<axes = [2]>(q)  p = Add(v, eps)  root = Sqrt(p)  n = Div(d, root)
    s = Shape(x)  y = Reshape(n, s) })";
  CHECK(PassRun(passes::kGroupNorm, graph, {.opset = 17}).declines("its input may be empty"));
}

TEST_CASE("groupnorm: float64 stays") {
  const char* graph = R"(
    g (double[N, 4, 6] x) => (y) <int64[3] grouped = {0, 2, 12}, double eps = {0.001}> {
    r = Reshape(x, grouped)  m = ReduceMean<axes = [2]>(r)  d = Sub(r, m)  q = Mul(d, d)
    v = ReduceMean<axes = [2]>(q)  p = Add(v, eps)  root = Sqrt(p)  n = Div(d, root)
    s = Shape(x)  y = Reshape(n, s) })";
  CHECK(PassRun(passes::kGroupNorm, graph, {.opset = 17, .assumes_sizes = true})
            .declines("in float64"));
}

TEST_CASE("groupnorm: the contrib form needs pairs of channels") {
  const char* graph = R"(
    g (float[N, 4, H, W] x) => (y) <int64[3] grouped = {0, 4, -1}, float[4] one = {1, 1, 1, 1},
      float[4, 1, 1] gamma = {1, 2, 3, 4}> {
    r = Reshape(x, grouped)  n = InstanceNormalization(r, one, one)
    s = Shape(x)  back = Reshape(n, s)  y = Mul(back, gamma) })";
  CHECK(PassRun(passes::kGroupNorm, graph,
                {.assumes_sizes = true, .group_norm = passes::GroupNormForm::Contrib})
            .declines("an even number of channels"));
}

TEST_CASE("groupnorm: the contrib form has two types") {
  const char* graph = R"(
    g (bfloat16[N, 4, 3] x) => (y) <bfloat16[4] w = {16256, 16256, 16256, 16256}> {
    y = GroupNormalization<num_groups = 2>(x, w, w) })";
  CHECK(PassRun(passes::kGroupNorm, graph,
                {.opset = 21, .group_norm = passes::GroupNormForm::Contrib})
            .declines("takes only float and float16"));
}

TEST_CASE("groupnorm: the contrib form indexes with 32 bits") {
  const char* graph = R"(
    g (float[N, 4, 40000, 40000] x) => (y) <float[4] w = {1, 2, 3, 4}> {
    y = GroupNormalization<num_groups = 2>(x, w, w) })";
  CHECK(PassRun(passes::kGroupNorm, graph,
                {.opset = 21, .group_norm = passes::GroupNormForm::Contrib})
            .declines("with 32 bits"));
}

TEST_CASE("groupnorm: the opset moves only if it can") {
  const char* graph = R"(
    g (float[N, 4, 4] x) => (y) <float[4] w = {1, 2, 3, 4}> {
    n = GroupNormalization<num_groups = 2>(x, w, w)  y = RotaryEmbedding<interleaved = 1, num_heads = 1>(n, w, w) })";
  CHECK(
      PassRun(passes::kGroupNorm, graph, {.opset = 23}).declines("cannot express RotaryEmbedding"));
}

}  // namespace ortdiag::testing::group_norm_test
