#include <array>

#include "ortdiag/runtime/place.hpp"
#include "ortdiag/timeline/breakdown.hpp"
#include "ortdiag/timeline/estimate.hpp"
#include "runtime/sized_run.hpp"
#include "support/models.hpp"

namespace ortdiag::testing {
namespace {

using namespace timeline;
using backend::Activity;
using backend::ActivityKind;

Step step(StepKind kind, std::optional<NodeId> node, Nanoseconds begin_us, Nanoseconds end_us) {
  return {kind, node, kind == StepKind::Copy ? std::optional<size_t>(0) : std::nullopt,
          begin_us * 1000, end_us * 1000};
}

Activity work(ActivityKind kind, std::optional<uint64_t> region, Nanoseconds begin_us,
              Nanoseconds end_us) {
  return {kind, "k", begin_us * 1000, end_us * 1000, region};
}

Breakdown on_gpu(std::vector<Step> steps, std::vector<Activity> activities) {
  return break_down(std::array{Run{0, 100'000, std::move(steps), std::move(activities)}}, 3, 1,
                    TimeBasis::Gpu);
}

TEST_CASE("a CPU node follows a wait that began in the same microsecond") {
  const placement::Placement placed =
      runtime::place(model_of("g (float[4] x) => (y) { y = Atan(x) }"), placement::Level::None);
  const runtime::Recording recording{
      {0, 9'000'000, {{.kind = StepKind::Wait, .begin = 5'300, .end = 5'400}}},
      {{}},
      {std::nullopt}};
  const SizedRun sized_run = runtime::assemble_sized_run(
      placed, recording, std::array{runtime::ProfiledNode{0, 5'000, 8'000'000}}, {});
  CHECK(sized_run.run.steps.at(0).kind == StepKind::Wait);
  CHECK(sized_run.run.steps.at(1).kind == StepKind::CpuNode);
}

TEST_CASE("a node's work follows from what it computes, not from its result's size") {
  const auto work = [](const Operation& op, const std::vector<Shape>& shapes) {
    std::vector<TensorView> views;
    for (const Shape& shape : shapes) views.push_back({DType::Float, shape});
    return graph::count_work(op, std::span(views).first(views.size() - 1),
                             std::span(views).last(1));
  };
  const double product = work({"", "MatMul"}, {{8, 5, 7}, {8, 7, 3}, {8, 5, 3}}).flops;
  for (const char* equation : {"bid,bjd->bij", "...id, ...jd -> ...ij"})
    CHECK(work({"", "Einsum", 12, {{"equation", equation}}}, {{8, 5, 7}, {8, 3, 7}, {8, 5, 3}})
              .flops == product);
  const Operation attention{"com.microsoft", "MultiHeadAttention"};
  CHECK(work(attention, {{1, 4, 16}, {1, 2, 50, 8}, {1, 4, 16}}).flops ==
        work(attention, {{1, 4, 16}, {1, 50, 16}, {1, 4, 16}}).flops);
  CHECK(work({"com.microsoft", "GatherBlockQuantized"}, {{9000, 8}, {1}, {1, 8}}).bytes == 64);
  CHECK(work({"", "STFT"}, {{1, 4096, 1}, {}, {1, 10, 129, 2}}).flops == 10 * 5 * 256 * 8);
}

TEST_CASE("a CPU node costs only the time that the GPU does not hide") {
  const Breakdown time =
      on_gpu({step(StepKind::CudaNode, 0, 0, 5), step(StepKind::CpuNode, 1, 10, 60)},
             {work(ActivityKind::Kernel, 0, 5, 50)});
  CHECK(time.by_node == std::vector<double>{45, 10, 0});
  CHECK(time.idle == doctest::Approx(45));
}

TEST_CASE(
    "a download is not charged for the kernels that it waits for, nor for the gaps between them") {
  const Breakdown time =
      on_gpu({step(StepKind::CudaNode, 0, 0, 2), step(StepKind::CudaNode, 1, 2, 4),
              step(StepKind::Copy, {}, 4, 100)},
             {work(ActivityKind::Kernel, 0, 2, 40), work(ActivityKind::Kernel, 1, 45, 80),
              work(ActivityKind::Download, 2, 82, 90)});
  CHECK(time.cuda_nodes == doctest::Approx(73));
  CHECK(time.by_copy[0] == doctest::Approx(20));
  CHECK(time.idle == doctest::Approx(7));
}

TEST_CASE("kernels that overlap count once, and one of no known node is kept apart") {
  const Breakdown time =
      on_gpu({step(StepKind::CudaNode, 0, 0, 2)},
             {work(ActivityKind::Kernel, 0, 10, 30), work(ActivityKind::Kernel, 0, 20, 40),
              work(ActivityKind::Kernel, {}, 50, 55)});
  CHECK(time.by_node[0] == doctest::Approx(30));
  CHECK(time.unattributed == doctest::Approx(5));
  CHECK(time.launches == 3);
  CHECK(time.short_launches == 1);
}

TEST_CASE("CPU nodes share the gap between the provider's steps as they did in the sized run") {
  SizedRun sized_run;
  sized_run.run.steps = {step(StepKind::CudaNode, 0, 0, 1), step(StepKind::CpuNode, 1, 1, 11),
                         step(StepKind::CpuNode, 2, 11, 41), step(StepKind::Copy, {}, 41, 42)};
  sized_run.run.steps[1].seen_by_profiler = sized_run.run.steps[2].seen_by_profiler = true;
  Run run{0,
          30'000,
          {step(StepKind::CudaNode, 0, 0, 4), step(StepKind::Copy, {}, 24, 30)},
          {work(ActivityKind::Upload, 1, 25, 26)}};
  add_cpu_nodes(run, sized_run);
  REQUIRE(run.steps.size() == 4);
  CHECK(run.steps[1].end == 9'000);
  CHECK(run.steps[2].end == 24'000);
  CHECK(run.activities[0].region == 3);
}

TEST_CASE("work is counted from the shapes that really ran") {
  const report::Report report =
      profile(model_of(R"(g (float[2, 4, 8, 8] x, float[6, 2, 3, 3] w, float[6, 5] m) => (y) {
    c = Conv<group = 2>(x, w) y = MatMul(c, m)
  })"));
  CHECK(node_named(report, "c").work.flops == 2 * (2 * 6 * 6 * 6) * (2 * 3 * 3));
  CHECK(node_named(report, "c").work.bytes == 4 * (2 * 4 * 8 * 8 + 6 * 2 * 3 * 3 + 2 * 6 * 6 * 6));
  CHECK(node_named(report, "y").work.flops == 2 * (2 * 6 * 6 * 5) * 6);
}

TEST_CASE("the estimate follows the roofline of the chosen card") {
  const auto estimate_on = [](const char* gpu, const char* graph_text) {
    jobs::ProfileOptions options = quick_options();
    options.estimated_gpu = gpu;
    return node_named(profile(model_of(graph_text), options), "y").time.estimated.value_or(0);
  };
  // 32 MB of traffic, at no more than the card's bandwidth and not far below it.
  const double streaming = estimate_on("t4", "g (float[4000000] x) => (y) { y = Neg(x) }");
  CHECK(streaming > 32e6 / 320e3);
  CHECK(streaming < 1.5 * 32e6 / 320e3);
  CHECK(estimate_on("h100",
                    "g (float[1000, 1, 2] x, float[1, 8, 2] w, float[1, 8, 2] r) => (y) { y = "
                    "LSTM<hidden_size = 2>(x, w, r) }") > 1000);
  const char* product = "g (float[1024, 1024] x) => (y) { y = MatMul(x, x) }";
  CHECK(estimate_on("t4", product) > 2.0 * 1024 * 1024 * 1024 / 8.1e6);
  CHECK(estimate_on("h100", product) < estimate_on("t4", product) / 10);
}

}  // namespace
}  // namespace ortdiag::testing
