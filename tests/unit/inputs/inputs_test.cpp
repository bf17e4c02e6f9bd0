#include "ortdiag/inputs/inputs.hpp"

#include <algorithm>

#include "ortdiag/core/error.hpp"
#include "support/models.hpp"

namespace ortdiag::testing {
namespace {

using Lengths = std::map<std::string, int64_t>;

inputs::Inputs inputs_of(const std::string& graph_text, const inputs::InputRequest& request = {}) {
  return inputs::make_inputs(model_of(graph_text).graph(), request);
}

constexpr const char* kImages =
    "g (float[n, 3, height, width] x, float[n] w) => (y) { y = Identity(x) }";

TEST_CASE("dynamic axes take defaults, which are reported") {
  const inputs::Inputs inputs = inputs_of(kImages, {.dims = {{"width", 96}}});
  CHECK(inputs.feeds[0].tensor.shape == Shape{1, 3, 224, 96});
  CHECK(inputs.defaulted_dims == Lengths{{"n", 1}, {"height", 224}});
}

TEST_CASE("one input's shape sets the dimensions that it shares with others") {
  const inputs::Inputs inputs = inputs_of(kImages, {.shapes = {{"x", {5, 3, 8, 8}}}});
  CHECK(inputs.feeds[1].tensor.shape == Shape{5});
  CHECK(inputs.defaulted_dims.empty());
}

TEST_CASE("batch names the first axis, whatever the exporter called it") {
  CHECK(inputs_of(kImages, {.dims = {{"batch", 7}}}).feeds[1].tensor.shape == Shape{7});
  CHECK(inputs_of("g (float[?, 2] x) => (y) { y = Neg(x) }", {.dims = {{"batch", 7}}})
            .feeds[0]
            .tensor.shape == Shape{7, 2});
  CHECK(inputs_of("g (float[-1, 2] x) => (y) { y = Neg(x) }").defaulted_dims ==
        Lengths{{"x[0]", 1}});
}

TEST_CASE("an input's name says nothing about its axes") {
  const auto shape_at_batch_8 = [](const std::string& input, const std::string& dims) {
    return inputs_of("g (float[" + dims + "] " + input + ") => (y) { y = Neg(" + input + ") }",
                     {.dims = {{"batch", 8}}})
        .feeds[0]
        .tensor.shape;
  };
  CHECK(shape_at_batch_8("batch_images", "?, 3, ?, ?") == Shape{8, 3, 224, 224});
  CHECK(shape_at_batch_8("token_ids", "?, ?") == Shape{8, 128});
  CHECK(shape_at_batch_8("frames", "frames_dynamic_axes_1, 2") == Shape{8, 2});
}

TEST_CASE(
    "a dynamic axis that the first layer's weights fix takes their length, in a varied run too") {
  for (const bool is_varied : {false, true}) {
    const inputs::Inputs inputs =
        inputs_of(R"(g (float[n, channels, length] x, float[n, t, f] z) => (y, p)
      <float[1, 4, 1] w = {1, 2, 3, 4}, float[2, 1] m = {1, 2}> { y = Conv(x, w) p = MatMul(z, m) })",
                  {.default_sizes = {is_varied ? inputs::DefaultSizes::Kind::Longer
                                               : inputs::DefaultSizes::Kind::Usual}});
    CHECK(inputs.feeds[0].tensor.shape[1] == 4);
    CHECK(inputs.feeds[1].tensor.shape[2] == 2);
  }
}

TEST_CASE("a waveform is known by its first layer, and a padded channel by its name") {
  CHECK(
      inputs_of(
          R"(g (float[n, sequence_length] x) => (y) <int64[1] axis = {1}, float[1, 1, 2] w = {1, 2}> {
    u = Unsqueeze(x, axis) y = Conv(u, w) })")
          .feeds[0]
          .tensor.shape == Shape{1, 16000});
  CHECK(
      inputs_of(
          R"(g (float[n, channels, 8] x) => (y) <int64[6] more = {0, 0, 0, 0, 1, 0}, float[1, 4, 1] w = {1, 2, 3, 4}> {
    p = Pad(x, more) y = Conv(p, w) })")
          .feeds[0]
          .tensor.shape == Shape{1, 3, 8});
}

TEST_CASE("a decoder's mask covers the past and the new tokens") {
  const inputs::Inputs inputs = inputs_of(
      "g (int64[batch, sequence] ids, int64[batch, total] mask, float[batch, 2, past, 8] keys) => "
      "(y) { y = Neg(keys) }",
      {.dims = {{"sequence", 3}, {"past", 10}}});
  CHECK(inputs.feeds[1].tensor.shape == Shape{1, 13});
}

TEST_CASE("requests that do not fit the model name the cause") {
  const auto refuses = [](const inputs::InputRequest& request, const char* cause) {
    CHECK_THROWS_WITH_AS(inputs_of(kImages, request), doctest::Contains(cause), InputError);
  };
  refuses({.shapes = {{"z", {1}}}}, "no input 'z'; choose from x and w");
  refuses({.shapes = {{"x", {1, 3, 8}}}}, "give 4 sizes");
  refuses({.shapes = {{"x", {1, 4, 8, 8}}}}, "axis 1 must be 3");
  refuses({.dims = {{"depth", 1}}}, "choose from height, n and width");
  refuses({.shapes = {{"w", {2}}}, .dims = {{"n", 3}}}, "--dim sets n to 3");
  refuses({.dims = {{"height", int64_t{1} << 40}, {"width", int64_t{1} << 40}}},
          "no tensor can have the shape");
}

TEST_CASE("indices stay in range, masks are ones, and the seed decides the values") {
  const std::string lookup =
      R"(g (int64[200] ids, int64[200] attention_mask, float[3, 5] table) => (y) <int64[1] axes = {0}> {
    wrapped = Unsqueeze(ids, axes) y = Gather<axis = 1>(table, wrapped)
  })";
  const inputs::Inputs inputs = inputs_of(lookup);
  const auto [low, high] = std::ranges::minmax(integers(inputs.feeds[0].tensor.view()));
  CHECK(low == 0);
  CHECK(high == 4);
  CHECK(integers(inputs.feeds[1].tensor.view()) == Shape(200, 1));
  CHECK(inputs_of(lookup).feeds[0].tensor == inputs.feeds[0].tensor);
  CHECK(inputs_of(lookup, {.seed = 1}).feeds[0].tensor != inputs.feeds[0].tensor);
}

TEST_CASE("an input of unknown rank takes the shape that its first layer expects") {
  const auto shape_for = [](const std::string& nodes, const inputs::InputRequest& request = {}) {
    return inputs_of(
               "g (float[] x) => (y) <float[2, 1, 1, 1] k = {1, 2}, float[3, 1] w = {1, 2, 3}> {" +
                   nodes + "}",
               request)
        .feeds[0]
        .tensor.shape;
  };
  CHECK(shape_for("t = Relu(x) y = Conv<group = 2>(t, k)") == Shape{1, 2, 224, 224});
  CHECK(shape_for("t = Transpose<perm = [0, 3, 1, 2]>(x) y = Conv(t, k)") == Shape{1, 224, 224, 1});
  CHECK(shape_for("y = MatMul(x, w)", {.dims = {{"batch", 5}}}) == Shape{5, 3});
  CHECK(shape_for("y = Relu(x)") == Shape{1, 128});
  CHECK(shape_for("y = Conv(x, k)", {.shapes = {{"x", {7}}}}) == Shape{7});
}

TEST_CASE(
    "a run that needs more memory than the GPU has is refused, counting only what is alive at "
    "once") {
  const std::string chain = R"(g (float[1000] x) => (y) <int64[2] s = {1000, 1}> {
    a = Expand(x, s) b = Neg(a) c = Flatten(b) d = Neg(c) y = Neg(d)
  })";
  CHECK_THROWS_WITH_AS(
      inputs_of(chain, {.gpu_bytes = 7'000'000}),
      doctest::Contains(
          "needs about 8.00 MB of memory, and the GPU has 7.00 MB: tensor 'a' takes 4.00 MB"),
      EnvironmentError);
  CHECK(inputs_of(chain, {.gpu_bytes = 9'000'000}).feeds.size() == 1);
}

TEST_CASE("a default that the model rejects gives way to a smaller one") {
  const report::Report report = profile(model_of(R"(g (float[1, sequence] x) => (y)
      <int64[1] zero = {0}, int64[1] length = {20}> {
    table = ConstantOfShape(length) used = Shape<start = 1>(x) positions = Slice(table, zero, used) y = Add(x, positions)
  })"));
  CHECK(report.defaulted_dims == Lengths{{"sequence", 16}});
}

}  // namespace
}  // namespace ortdiag::testing
