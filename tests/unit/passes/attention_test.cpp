#include <fmt/format.h>

#include "run_pass.hpp"

namespace ortdiag::testing::attention_test {

// `between` makes the weights `w` from the scores `s`.
std::string layer(const std::string& between, const char* shape = "2, 2, 3, 8",
                  const char* type = "float") {
  return fmt::format(
      R"(g ({0}[{1}] q, {0}[{1}] k, {0}[{1}] v, int64[2, 3] mask, {0}[2, 3, 3] bias) => (y)
    <float root = {{4}}, float low = {{-10000}}, float one = {{1}}, int64[2] axes = {{1, 2}}, int64 i0 = {{0}}, int64 i1 = {{1}}, int64 i3 = {{3}}, int64[1] second = {{1}}> {{
    turned = Transpose<perm = [0, 1, 3, 2]>(k)  s = MatMul(q, turned)  {2}  y = MatMul(w, v) }})",
      type, shape, between);
}

constexpr const char* kPadded =
    R"(u = Unsqueeze(mask, axes)  f = Cast<to = 1>(u)  h = Sub(one, f)  m = Mul(h, low)
  a = Add(s, m)  w = Softmax(a))";

TEST_CASE("attention: the scale becomes an attribute") {
  CHECK(PassRun(passes::kAttention, layer("d = Div(s, root)  w = Softmax(d)"))
            .has("MultiHeadAttention<num_heads = 2, scale = 0.25>"));
}

TEST_CASE("attention: a padding mask becomes the operator's own") {
  CHECK(PassRun(passes::kAttention, layer(kPadded)).has("mask_filter_value = -10000"));
  CHECK(PassRun(passes::kAttention, layer(kPadded), {.may_assume = false}).declines("an odd mask"));
  CHECK(PassRun(passes::kAttention, layer(kPadded), {.release = "1.19"})
            .declines("need release 1.20"));
}

TEST_CASE("attention: a comparison of positions is the causal order") {
  const char* causal =
      R"(keys = Range(i0, i3, i1)  rows = Unsqueeze(keys, second)  seen = LessOrEqual(keys, rows)
    a = Where(seen, s, low)  w = Softmax(a))";
  CHECK(PassRun(passes::kAttention, layer(causal)).has("unidirectional = 1"));
}

TEST_CASE("attention: any other term is a bias") {
  CHECK(PassRun(passes::kAttention, layer("a = Add(s, bias)  w = Softmax(a)")).has("Expand(bias"));
}

TEST_CASE("attention: the operator appends to the cache") {
  const char* graph =
      R"(g (float[1, 2, 1, 8] q, float[1, 2, 1, 8] k, float[1, 2, 1, 8] v, float[1, 2, 4, 8] past_k, float[1, 2, 4, 8] past_v) => (y, keys, values) {
    keys = Concat<axis = 2>(past_k, k)  values = Concat<axis = 2>(past_v, v)
    turned = Transpose<perm = [0, 1, 3, 2]>(keys)  s = MatMul(q, turned)  w = Softmax(s)  y = MatMul(w, values) })";
  CHECK(PassRun(passes::kAttention, graph).has("keys, values = com.microsoft.MultiHeadAttention"));
}

TEST_CASE("attention: what no fused operator computes stays") {
  const auto run = [](const std::string& graph) { return PassRun(passes::kAttention, graph); };
  CHECK(run("g (float[N, 2, 3, 8] x) => (y) { turned = Transpose<perm = [0, 1, 3, 2]>(x)  s = "
            "MatMul(x, turned)"
            "  w = Softmax(s)  y = MatMul(w, x) }")
            .declines("may be empty"));
  CHECK(run(layer("w = Softmax(s)", "2, H, 3, 8")).declines("is not fixed"));
  CHECK(run(layer("w = Softmax(s)", "2, 2, L, 8")).declines("may differ in their sizes"));
  CHECK(run(layer("w = Softmax(s)", "70000, 2, 3, 8")).declines("batch is too large"));
  CHECK(run(layer("w = Softmax(s)", "2, 2, 3, 8", "double")).declines("only float and float16"));
  CHECK(run(layer("a = Mul(s, bias)  w = Softmax(a)")).declines("its scores are used"));
  CHECK(run(layer("p = Softmax(s)  w = Mul(p, bias)")).declines("its weights are used"));
  CHECK(run(layer("w = Softmax<axis = 2>(s)")).changes_nothing());
}

}  // namespace ortdiag::testing::attention_test
