#include "ortdiag/graph/shapes.hpp"

#include <fmt/ranges.h>

#include <random>

#include "support/models.hpp"

namespace ortdiag::testing {
namespace {

using graph::Expr;

std::string shape_of_y(const std::string& graph_text, int opset = 18) {
  const graph::Model model = model_of(graph_text, opset);
  const graph::Shapes shapes = graph::infer_shapes(model.graph());
  if (!shapes.of("y").shape) return "unknown";
  std::vector<std::string> dims;
  for (const Expr& dim : *shapes.of("y").shape) dims.push_back(dim.text());
  return fmt::to_string(fmt::join(dims, ", "));
}

TEST_CASE("expressions have one form") {
  const Expr n = Expr::symbol(1, "n", 1);
  const Expr m = Expr::symbol(2, "m", 0);
  CHECK((n + m) * (n - m) == n * n - m * m);
  CHECK(floor_div(n * 6 + 4, 2) == n * 3 + 2);
  CHECK(floor_div(floor_div(n, 2), 2) == floor_div(n, 4));
  CHECK(floor_div(n * m * 8, n * 2) == m * 4);
  CHECK(floor_div(n, 2) * 2 != n);
  CHECK(broadcast(n, min(n, 512)) == n);
  CHECK(broadcast(broadcast(n, m), n) == broadcast(m, n));
  CHECK(!n.may_be_zero());
  CHECK((n * m).may_be_zero());
  CHECK(!(Expr(INT64_MAX) + 1).is_known());
  CHECK(Expr::unknown() != Expr::unknown());
  CHECK(max(n * m, floor_div(n, 2)).with(2, 0) == floor_div(n, 2));
}

TEST_CASE("what an expression claims holds for the numbers that it stands for") {
  struct Both {
    Expr symbolic;
    Expr number;
  };
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 200; ++round) {
    std::vector<Both> made{{1, 1}, {2, 2}, {-3, -3}};
    for (const uint64_t id : {1, 2})
      made.push_back({Expr::symbol(id, "n", 1), static_cast<int64_t>(random() % 20 + 1)});
    while (made.size() < 30) {
      const Both a = made[random() % made.size()];
      const Both b = made[random() % made.size()];
      const auto combine = [choice = random() % 6, divides = b.symbolic.least() >= 1](
                               const Expr& x, const Expr& y) {
        return std::array{
            x + y, x - y, x * y, min(x, y), max(x, y), floor_div(x, divides ? y : 4)}[choice];
      };
      const Both result{combine(a.symbolic, b.symbolic), combine(a.number, b.number)};
      if (std::abs(result.number.least()) > 1e6) continue;
      REQUIRE(result.symbolic.least() <= result.number.least());
      REQUIRE(result.symbolic.most() >= result.number.most());
      for (const Both& earlier : made)
        REQUIRE((earlier.symbolic != result.symbolic || earlier.number == result.number));
      made.push_back(result);
    }
  }
}

TEST_CASE("LayerNormalization's statistics have a shape") {
  CHECK(shape_of_y("g (float[N, 4, H, W] x, float[H, W] w) => (y) { n, m, y = "
                   "LayerNormalization<axis = 2>(x, w) }") == "N, 4, 1, 1");
}

TEST_CASE("lengths are carried through shape arithmetic") {
  CHECK(shape_of_y(R"(g (float[N, T, 8] x) => (y) <int64[1] two = {2}, int64[1] rest = {-1}> {
    n = Shape<end = 1>(x) t = Shape<start = 1, end = 2>(x) rows = Mul(t, two) s = Concat<axis = 0>(n, rows, rest) y = Reshape(x, s)
  })") == "N, 2*T, 4");
  CHECK(
      shape_of_y(R"(g (int64[N] x) => (y) <float half = {0.5}, int64 zero = {0}, int64 one = {1}> {
    n = Size(x) f = Cast<to = 1>(n) h = Mul(f, half) w = Floor(h) i = Cast<to = 7>(w) y = Range(zero, i, one)
  })") == "N//2");
  CHECK(shape_of_y("g (float[N, 3, H] x, float[8, 3, 3] w) => (y) { y = Conv<strides = [2], pads = "
                   "[1, 1]>(x, w) }") == "N, 8, (H + 1)//2");
}

TEST_CASE("padding to a multiple is followed through the remainder of a negative length") {
  const auto padded = [](int fmod) {
    return shape_of_y(
        fmt::format(R"(g (float[50] x) => (y) <int64[1] step = {{32}}, int64[1] none = {{0}}> {{
      s = Shape(x) n = Neg(s) m = Mod<fmod = {}>(n, step) p = Concat<axis = 0>(none, m) y = Pad(x, p) }})",
                    fmod));
  };
  CHECK(padded(0) == "64");
  CHECK(padded(1) == "?");
}

TEST_CASE("neither value_info, nor -1, nor a shared name is trusted") {
  CHECK(shape_of_y("g (float[N] x) => (y) <float[1] t> { t = Relu(x) y = Neg(t) }") == "N");
  CHECK(shape_of_y("g (float[-1] x) => (y) { y = Neg(x) }") == "x[0]");
  CHECK(shape_of_y("g (float[N] a, float[N] b) => (y) { p = Shape(a) q = Shape(b) d = Sub(p, q) y "
                   "= ConstantOfShape(d) }") != "0");
}

TEST_CASE("a loop's carried shape is kept only where every iteration keeps it") {
  CHECK(shape_of_y(R"(g (float[N, 2] x) => (y) <int64 iterations = {3}> {
    y = Loop<body = b (int64 i, bool c, float[?, ?] h) => (bool d, float[?, ?] k) { d = Identity(c) k = Concat<axis = 1>(h, x) }>(iterations, "", x)
  })") == "N, ?");
}

TEST_CASE("a node that lacks a required attribute has no shape") {
  CHECK(shape_of_y("g (float[1, 1, 4, 4] x, float[1, 5] r) => (y) { y = MaxRoiPool(x, r) }") ==
        "unknown");
}

}  // namespace
}  // namespace ortdiag::testing
