#include <fmt/format.h>

#include "run_pass.hpp"

namespace ortdiag::testing::rms_norm_test {

std::string norm(int axis) {
  return fmt::format(
      R"(g (float[N, 4, 4] x) => (y) <float two = {{2}}, float eps = {{0.001}}, float[4] w = {{1, 2, 3, 4}}, int64[1] axis = {{{}}}> {{
    q = Pow(x, two)  m = ReduceMean(q, axis)  p = Add(m, eps)  r = Sqrt(p)  n = Div(x, r)  y = Mul(w, n) }})",
      axis);
}

TEST_CASE("rmsnorm: the operator suits the opset") {
  CHECK(
      PassRun(passes::kRmsNorm, norm(-1))
          .gives("y = SimplifiedLayerNormalization<axis = -1, epsilon = 0.001>(x, {1, 2, 3, 4})"));
  CHECK(PassRun(passes::kRmsNorm, norm(-1), {.opset = 23}).types() == "RMSNormalization");
}

TEST_CASE("rmsnorm: another axis stays") {
  CHECK(PassRun(passes::kRmsNorm, norm(1)).changes_nothing());
}

}  // namespace ortdiag::testing::rms_norm_test
