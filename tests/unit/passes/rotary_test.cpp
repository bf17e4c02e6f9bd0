#include <fmt/format.h>

#include "run_pass.hpp"

namespace ortdiag::testing::rotary_test {

std::string rotation(const char* batch, const char* other_half) {
  return fmt::format(
      R"(g (float[{}, 2, 3, 8] x, float[1, 3, 4] angles, float[1, 3, 4] others) => (y)
    <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] half = {{4}}, int64[1] end = {{8}}, int64[1] last = {{3}}> {{
    both = Concat<axis = 2>(angles, {})  c = Cos(both)  s = Sin(both)  cosines = Unsqueeze(c, one)  sines = Unsqueeze(s, one)
    a = Slice(x, zero, half, last)  b = Slice(x, half, end, last)  n = Neg(b)  turned = Concat<axis = 3>(n, a)
    p = Mul(x, cosines)  q = Mul(turned, sines)  y = Add(p, q) }})",
      batch, other_half);
}

TEST_CASE("rotary: the tables are taken for half a head") {
  CHECK(PassRun(passes::kRotary, rotation("2", "angles")).types() ==
        "Cos Sin Reshape Reshape RotaryEmbedding");
}

TEST_CASE("rotary: other angles, or no samples, stay") {
  CHECK(PassRun(passes::kRotary, rotation("2", "others")).declines("not the same for both halves"));
  CHECK(PassRun(passes::kRotary, rotation("N", "angles")).declines("may be empty"));
}

}  // namespace ortdiag::testing::rotary_test
