#include <fmt/format.h>

#include "run_pass.hpp"

namespace ortdiag::testing::group_norm_rows_test {

std::string exported(const char* shape, const char* per_channel) {
  return fmt::format(
      R"(g (float[{}] x) => (y) <int64[3] grouped = {{0, 2, -1}}, float[2] one = {{1, 1}}, float[{}] gamma = {{1, 2, 3, 4}}> {{
    r = Reshape(x, grouped)  n = InstanceNormalization(r, one, one)
    s = Shape(x)  back = Reshape(n, s)  y = Mul(back, gamma) }})",
      shape, per_channel);
}

TEST_CASE("groupnorm-rows: rows lie along the last axes") {
  const PassRun volume(passes::kGroupNormRows, exported("N, 4, D, H, W", "4, 1, 1, 1"),
                       {.assumes_sizes = true});
  CHECK(volume.has("LayerNormalization<axis = 3"));
  const PassRun signal(passes::kGroupNormRows, exported("N, 4, L", "4, 1"),
                       {.assumes_sizes = true});
  CHECK(signal.has("LayerNormalization<axis = 2"));
}

TEST_CASE("groupnorm-rows: an epsilon of 0 would leave a flat row with no variance") {
  std::string graph = exported("1, 4, 8, 8", "4, 1, 1");
  graph.insert(graph.find("(r, one"), "<epsilon = 0.0>");
  CHECK(PassRun(passes::kGroupNormRows, graph).declines("epsilon is too small"));
}

TEST_CASE("groupnorm-rows: a small layer is not worth the launches") {
  CHECK(PassRun(passes::kGroupNormRows, exported("1, 4, 8, 8", "4, 1, 1"), {.weighs_cost = true})
            .declines("would not be faster"));
  CHECK(
      PassRun(passes::kGroupNormRows, exported("1, 4, 512, 512", "4, 1, 1"), {.weighs_cost = true})
          .has("LayerNormalization"));
}

TEST_CASE("groupnorm-rows: the model moves to opset 17 only for a gain") {
  CHECK(PassRun(passes::kGroupNormRows, exported("1, 4, 8, 8", "4, 1, 1"),
                {.opset = 14, .weighs_cost = true})
            .opset() == 14);
  CHECK(PassRun(passes::kGroupNormRows, exported("1, 4, 512, 512", "4, 1, 1"),
                {.opset = 14, .weighs_cost = true})
            .opset() == 17);
}

}  // namespace ortdiag::testing::group_norm_rows_test
