#include <fmt/format.h>

#include "run_pass.hpp"

namespace ortdiag::testing::unroll_test {

std::string looping(int iterations, const char* goes_on = "again = Identity(keep)") {
  return fmt::format(
      R"(g (float[3] x) => (y, all) <int64 n = {{{}}}, bool go = {{1}}, int64 zero = {{0}}, float half = {{0.5}}> {{
    y, all = Loop(n, go, x) <body = b (int64 i, bool keep, float[3] a) => (bool again, float[3] next, float[3] kept) {{
      {}  is_first = Equal(i, zero)  kept = Abs(a)
      next = If(is_first) <then_branch = t () => (float[3] p) {{ p = Neg(a) }}, else_branch = e () => (float[3] q) {{ q = Exp(a) }}> }}> }})",
      iterations, goes_on);
}

TEST_CASE("unroll: the counter chooses each iteration's branch") {
  CHECK(PassRun(passes::kUnroll, looping(2)).types() ==
        "Abs Neg Unsqueeze Abs Exp Unsqueeze Concat");
}

TEST_CASE("unroll: a long Loop stays, and one that the data may end") {
  CHECK(PassRun(passes::kUnroll, looping(17)).changes_nothing());
  CHECK(
      PassRun(passes::kUnroll, looping(2, "m = ReduceMax<keepdims = 0>(a)  again = Less(m, half)"))
          .changes_nothing());
}

}  // namespace ortdiag::testing::unroll_test
