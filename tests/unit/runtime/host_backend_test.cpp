#include <algorithm>

#include "ortdiag/runtime/libraries.hpp"
#include "ortdiag/runtime/place.hpp"
#include "support/conformance.hpp"
#include "support/models.hpp"

namespace ortdiag::testing {
namespace {

TEST_CASE("the ONNX node tests pass on the host back end" *
          doctest::skip(environment_variable("ONNX_NODE_TESTS").empty())) {
  check_conformance(environment_variable("ONNX_NODE_TESTS"), *runtime::make_host_backend());
}

TEST_CASE("the definition of the CUDA-only GroupNorm gives the textbook values") {
  const graph::Model model = model_of(
      R"(g (float[1, 1, 2, 2] x) => (y) <float[2] gamma = {2, 3}, float[2] beta = {0, 10}> {
    y = com.microsoft.GroupNorm<groups = 2, activation = 0, epsilon = 0.0>(x, gamma, beta)
  })");
  std::vector<inputs::Feed> feeds = inputs::make_inputs(model.graph(), {}).feeds;
  std::ranges::copy(std::vector<float>{1, 50, 3, 10}, feeds[0].tensor.view().as<float>());
  const placement::Placement placed = runtime::place(model, placement::Level::None);
  const auto host = runtime::make_host_backend();
  runtime::Executor executor(placed, *host, feeds, runtime::Io::Host);
  executor.run();
  CHECK(numbers(executor.outputs().at(0).view()) == std::vector<double>{-2, 13, 2, 7});
}

TEST_CASE(
    "a result whose size changes from iteration to iteration is not written into the last "
    "iteration's shape") {
  const report::Report report =
      profile(model_of(R"(g (float[2000] x) => (y) <int64 iterations = {3}, bool go = {1}> {
    y = Loop<body = body (int64 i, bool c, float[2000] h) => (bool again, float[2000] out) <float step = {0.3}> {
      again = Identity(c) out = Sub(h, step) kept = Relu(out) where = NonZero(kept) unused = Neg(where)
    }>(iterations, go, x)
  })"),
              {{.level = placement::Level::None, .schedule = {.warmup = 1, .runs = 1}}});
  CHECK(node_named(report, "where").calls == 3);
}

TEST_CASE("with no budget left, the first run alone gives the report") {
  jobs::ProfileOptions options = quick_options();
  options.schedule.budget_seconds = 0;
  const report::Report report = profile(sample_model("cnn_view"), options);
  CHECK(report.timing->latency.runs == 0);
  CHECK(report.timing->cut_short);
  CHECK(report.timing->split.cuda_nodes > 0);
  CHECK(accounted_time(report) == doctest::Approx(report.timing->latency.first_run).epsilon(0.02));
}

}  // namespace
}  // namespace ortdiag::testing
