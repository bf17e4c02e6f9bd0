#include <fmt/format.h>

#include "run_pass.hpp"

namespace ortdiag::testing::channels_last_test {

std::string after_norm(const char* pads) {
  return fmt::format(
      R"(g (float[1, 3, 3, 2] x) => (y) <float[2] g = {{1, 2}}, float[2, 2, 1, 1] w = {{1, 2, 3, 4}}> {{
    n = com.microsoft.GroupNorm<groups = 1, activation = 0>(x, g, g)  first = Transpose<perm = [0, 3, 1, 2]>(n)
    c = Conv<pads = [{}]>(first, w)  y = Relu(c) }})",
      pads);
}

TEST_CASE("channels-last: the Transpose back moves past the Conv and what follows") {
  CHECK(PassRun(passes::kChannelsLast, after_norm("1, 1, 1, 1")).types() ==
        "GroupNorm Transpose Transpose Transpose NhwcConv Relu Transpose");
}

TEST_CASE("channels-last: tokens become an image with no turn before") {
  const char* graph =
      R"(g (float[1, 3, 3, 2] x, float[1, 9, 2] tokens) => (y) <float[2] g = {1, 2}> {
    n = com.microsoft.GroupNorm<groups = 1, activation = 0>(x, g, g)  first = Transpose<perm = [0, 3, 1, 2]>(n)
    s = Shape(first)  t = Transpose<perm = [0, 2, 1]>(tokens)  y = Reshape(t, s) })";
  CHECK(PassRun(passes::kChannelsLast, graph).has("Reshape(tokens"));
}

TEST_CASE("channels-last: unequal pads stay") {
  CHECK(PassRun(passes::kChannelsLast, after_norm("0, 0, 1, 1")).changes_nothing());
}

}  // namespace ortdiag::testing::channels_last_test
