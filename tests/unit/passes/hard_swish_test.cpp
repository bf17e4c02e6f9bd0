#include <fmt/format.h>

#include "run_pass.hpp"

namespace ortdiag::testing::hard_swish_test {

std::string gated(const std::string& rest, const char* top = "6") {
  return fmt::format(
      R"(g (float[N, 9] x) => (y) <float zero = {{0}}, float three = {{3}}, float six = {{6}}, float top = {{{}}}> {{
    a = Add(x, three)  c = Clip(a, zero, top)  {} }})",
      top, rest);
}

TEST_CASE("hard-swish: the sixth may be taken first or last") {
  CHECK(PassRun(passes::kHardSwish, gated("m = Mul(x, c)  y = Div(m, six)"))
            .gives("y = HardSwish(x)"));
  CHECK(PassRun(passes::kHardSwish, gated("d = Div(c, six)  y = Mul(d, x)"))
            .gives("y = HardSwish(x)"));
}

TEST_CASE("hard-swish: an old opset and a bare gate get HardSigmoid") {
  CHECK(
      PassRun(passes::kHardSwish, gated("m = Mul(x, c)  y = Div(m, six)"), {.opset = 11}).types() ==
      "HardSigmoid Mul");
  CHECK(PassRun(passes::kHardSwish, gated("y = Div(c, six)")).types() == "HardSigmoid");
}

TEST_CASE("hard-swish: other numbers stay") {
  CHECK(PassRun(passes::kHardSwish, gated("y = Div(c, six)", "5")).changes_nothing());
  CHECK(PassRun(passes::kHardSwish, gated("y = Div(six, c)")).changes_nothing());
}

}  // namespace ortdiag::testing::hard_swish_test
