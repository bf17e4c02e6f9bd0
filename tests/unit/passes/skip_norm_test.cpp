#include <fmt/format.h>

#include "run_pass.hpp"

namespace ortdiag::testing::skip_norm_test {

std::string residual(const char* inputs, const char* outputs = "y") {
  return fmt::format(R"(g ({}) => ({}) <float[4] w = {{1, 2, 3, 4}}> {{
    biased = Add(x, w)  sum = Add(biased, skip)  y = LayerNormalization(sum, w, w) }})",
                     inputs, outputs);
}

TEST_CASE("skip-norm: the bias goes in, and the sum comes out if it is needed") {
  const char* inputs = "float[2, 3, 4] x, float[2, 3, 4] skip";
  CHECK(PassRun(passes::kSkipNorm, residual(inputs)).types() == "SkipLayerNormalization");
  CHECK(PassRun(passes::kSkipNorm, residual(inputs, "y, sum"))
            .has("y, , , sum = com.microsoft.SkipLayerNormalization"));
}

TEST_CASE("skip-norm: a broadcast along the sequence, or no samples, stay") {
  CHECK(PassRun(passes::kSkipNorm, residual("float[2, 3, 4] x, float[2, 1, 4] skip"))
            .changes_nothing());
  CHECK(PassRun(passes::kSkipNorm, residual("float[N, 3, 4] x, float[1, 3, 4] skip"))
            .declines("may be empty"));
}

}  // namespace ortdiag::testing::skip_norm_test
