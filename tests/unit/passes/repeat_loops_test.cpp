#include <fmt/format.h>

#include "run_pass.hpp"

namespace ortdiag::testing::repeat_loops_test {

std::string repeating(const char* shape, const char* target) {
  return fmt::format(
      R"(g (float[{}] x) => (y) <int64 one = {{1}}, bool go = {{1}}, int64[3] target = {{{}}}> {{
    s = Shape(x)  n = Gather(s, one)  parts = SplitToSequence<axis = 1>(x, one)  none = SequenceEmpty()
    all = Loop(n, go, none) <body = b (int64 i, bool keep, seq(float) so_far) => (bool again, seq(float) next) {{
      again = Identity(keep)  p = SequenceAt(parts, i)  e = Expand(p, target)  next = SequenceInsert(so_far, e) }}>
    y = ConcatFromSequence<axis = 1>(all) }})",
      shape, target);
}

TEST_CASE("repeat-loops: one Expand repeats every element") {
  CHECK(PassRun(passes::kRepeatLoops, repeating("2, T, 4", "1, 3, 1")).gives(R"(
    t1 = Unsqueeze(x, {2})  t2 = Expand(t1, {1, 1, 3, 1})  y = Reshape(t2, {0, -1, 4}))"));
}

TEST_CASE("repeat-loops: what Reshape cannot say stays") {
  CHECK(PassRun(passes::kRepeatLoops, repeating("2, T, W", "1, 3, 1")).declines("open sizes"));
  CHECK(PassRun(passes::kRepeatLoops, repeating("N, T, 4", "1, 3, 1")).declines("may be empty"));
  CHECK(PassRun(passes::kRepeatLoops, repeating("2, T, 1", "1, 3, 5")).changes_nothing());
}

}  // namespace ortdiag::testing::repeat_loops_test
