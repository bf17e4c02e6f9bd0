// Each finding has a model that shows it and one that only looks alike.
#include <fmt/format.h>

#include "support/models.hpp"

namespace ortdiag::testing {
namespace {

using findings::Severity;

bool finds(const char* code, const std::string& graph_text) { return has_finding(profile(model_of(graph_text)), code); }

TEST_CASE("cpu-fallback merges nodes with one cause, and counts their copies") {
  const report::Report report =
      profile(model_of("g (float[250] x) => (y) { a = Neg(x) b = Atan(a) c = Neg(b) d = Atan(c) y = Neg(d) }"));
  const findings::Finding fallback = finding(report, "cpu-fallback");
  CHECK(fallback.severity == Severity::Warning);
  CHECK(fallback.nodes == std::vector<std::string>{"b", "d"});
  CHECK(contains(fallback.message, "4 Memcpy nodes, moving 4.00 kB"));
  CHECK(report.verdict.starts_with("Placement costs"));
  CHECK(!has_finding(report, "host-value-copy"));
}

TEST_CASE("host-value-copy is for Memcpy nodes that no fallback explains") {
  const report::Report report =
      profile(model_of("g (float[N] x) => (y) { a = Neg(x) s = Shape(a) n = Cast<to = 1>(s) y = Div(a, n) }"));
  CHECK(finding(report, "host-value-copy").nodes == std::vector<std::string>{"y"});
  CHECK(contains(finding(report, "shape-arithmetic").message, "1 small upload"));
  CHECK(!has_finding(report, "cpu-fallback"));
}

TEST_CASE("shape arithmetic is not called harmless when it is most of the run") {
  std::string nodes = "s0 = Shape(x) ";
  for (int i = 0; i < 400; ++i) nodes += fmt::format("s{} = Abs(s{}) ", i + 1, i);
  const report::Report report = profile(model_of("g (float[N] x) => (y) { " + nodes + "y = Reshape(x, s400) }"));
  CHECK(contains(finding(report, "shape-arithmetic").remedy, "fixed input shapes"));
}

TEST_CASE("a large input that the rule for shape arithmetic pulls onto the CPU is a fallback") {
  const graph::Model model = model_of("g (float[N] x) => (y) { s = Shape(x) n = Cast<to = 1>(s) y = Mul(x, n) }");
  CHECK(finding(profile(model, quick_options({{"N", 1'000'000}})), "cpu-fallback").nodes ==
        std::vector<std::string>{"y"});
  CHECK(!has_finding(profile(model, quick_options({{"N", 4}})), "cpu-fallback"));
}

TEST_CASE("a quantized convolution keeps its reason through the CPU's change of layout, and is one finding") {
  const report::Report report = profile(model_of(R"(g (uint8[1, 2, 4, 4] x) => (y)
      <float s = {0.5}, uint8 z = {0}, uint8[1, 2, 1, 1] w = {1, 2}> { y = QLinearConv(x, s, z, w, s, z, s, z) })"));
  for (const report::Node& node : report.nodes) {
    CHECK((node.fallback.value_or(placement::Fallback{}).reason == placement::Reason::NoKernel) ==
          (node.op_type == "QLinearConv"));
  }
  CHECK(finding(report, "cpu-fallback").nodes.size() == report.nodes.size());
  CHECK(contains(finding(report, "cpu-fallback").remedy, "use the float or float16 model"));
}

TEST_CASE("the verdict names a costly operator that no finding covers") {
  CHECK(contains(profile(model_of("g (float[1024, 1024] x) => (y) { a = MatMul(x, x) y = MatMul(a, a) }")).verdict,
                 "MatMul ("));
}

TEST_CASE("launch-bound offers neither a batch nor a CUDA graph that the model cannot have") {
  const std::string remedy = finding(profile(model_of(R"(g (float[4] x) => (y) {
    a = Sin(x) b = Sin(a) c = Sin(b) d = Sin(c) e = Sin(d) f = Sin(e) g = Sin(f) h = Sin(g) i = Sin(h) j = Sin(i) y = NonZero(j)
  })")),
                                     "launch-bound")
                                 .remedy;
  CHECK(!contains(remedy, "--dim"));
  CHECK(!contains(remedy, "enable_cuda_graph"));
}

TEST_CASE("hidden-sync is for sizes that depend on the data") {
  CHECK(finds("hidden-sync", "g (float[9] x) => (y) { y = NonZero(x) }"));
  CHECK(!finds("hidden-sync", "g (float[9] x) => (y) <int64[1] k = {3}> { y, i = TopK(x, k) }"));
}

TEST_CASE("decomposed-groupnorm leaves a real InstanceNormalization alone") {
  CHECK(!finds("decomposed-groupnorm",
               "g (float[1, 2, 9] x, float[2] s) => (y) { n = InstanceNormalization(x, s, s) y = Mul(n, x) }"));
}

TEST_CASE("loop-sync needs a download on every trip") {
  const auto loop = [](const char* condition) {
    return fmt::format(R"(g (float[6] x) => (y) <int64 trips = {{5}}, bool go = {{1}}> {{
      y = Loop<body = body (int64 i, bool c, float[6] h) => (bool again, float[6] out) {{ {} out = Neg(h) }}>(trips, go, x)
    }})",
                       condition);
  };
  CHECK(finds("loop-sync", loop("top = ReduceMax<keepdims = 0>(h) again = Equal(top, top)")));
  CHECK(!finds("loop-sync", loop("again = Constant<value = bool {1}>()")));
}

TEST_CASE("launch-bound is for many short kernels, not many long ones") {
  const auto chain = [](int length) {
    std::string nodes;
    for (int i = 0; i < 20; ++i) nodes += fmt::format("t{} = Sin(t{}) ", i + 1, i);
    return fmt::format("g (float[{}] t0) => (t20) {{ {} }}", length, nodes);
  };
  CHECK(finds("launch-bound", chain(10)));
  CHECK(!finds("launch-bound", chain(1'000'000)));
}

TEST_CASE("io-copies gives code in which any name stays a string") {
  const report::Report report =
      profile(model_of(R"(g (float[500000] "a\"); evil(\"") => (y) { y = Neg("a\"); evil(\"") })"));
  CHECK(contains(finding(report, "io-copies").remedy, R"(bind_ortvalue_input("a\"); evil(\"", )"));
}

TEST_CASE("unet3d_groupnorm: the CPU nodes are harmless, and the GroupNorms are in pieces") {
  const report::Report report = profile(sample_model("unet3d_groupnorm"));
  CHECK(report.verdict.starts_with("Placement is not the problem"));
  CHECK(finding(report, "shape-arithmetic").nodes.size() == 27);
  CHECK(contains(finding(report, "shape-arithmetic").message, "causes no copy"));
  CHECK(finding(report, "decomposed-groupnorm").message.starts_with("14 GroupNorms were exported as 6 nodes each"));
  CHECK(finding(report, "decomposed-groupnorm").nodes.size() == 14 * 6);
  CHECK(accounted_time(report) == doctest::Approx(report.timing->split.total).epsilon(0.02));
}

TEST_CASE("cnn_view: the forced nodes are optimized away, and the input is copied") {
  const report::Report report = profile(sample_model("cnn_view"), quick_options({{"batch", 32}}));
  CHECK(finding(report, "shape-arithmetic").nodes == std::vector<std::string>{"/Gather", "/Unsqueeze", "/Concat"});
  CHECK(contains(finding(report, "shape-arithmetic").message, "removes it at its default level"));
  CHECK(contains(finding(report, "io-copies").message, "4.82 MB of input"));
  CHECK(contains(finding(report, "io-copies").remedy, R"(bind_output("output1", "cuda"))"));
  CHECK(contains(finding(report, "convolution-bound").remedy, "prefer_nhwc"));
}

TEST_CASE("reid_tf_style: the Loop waits once per image, launches are small, and threads spin") {
  const report::Report report = profile(sample_model("reid_tf_style"), quick_options({{"batch", 5}}));
  CHECK(report.verdict.starts_with("Placement is not the problem"));
  CHECK(contains(finding(report, "loop-sync").message, "each of its 5 trips per run (once per image"));
  CHECK(contains(finding(report, "launch-bound").remedy, "because of its control flow"));
  CHECK(contains(finding(report, "cpu-spinning").remedy, "session.intra_op.allow_spinning"));
}

TEST_CASE("denoiser_unet: placement is clean, and nothing blames it") {
  const report::Report report = profile(sample_model("denoiser_unet"));
  CHECK(report.verdict.starts_with("Placement is not the problem: every node is on CUDA"));
  for (const char* code : {"cpu-fallback", "shape-arithmetic", "loop-sync", "cpu-spinning"})
    CHECK(!has_finding(report, code));
}

}  // namespace
}  // namespace ortdiag::testing
