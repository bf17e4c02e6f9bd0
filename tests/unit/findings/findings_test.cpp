// Each finding has a model that shows it and one that only looks alike.
#include <fmt/format.h>

#include <algorithm>

#include "ortdiag/findings/catalogue.hpp"
#include "support/models.hpp"

namespace ortdiag::testing {
namespace {

bool finds(const char* code, const std::string& graph_text) {
  return has_finding(profile(model_of(graph_text)), code);
}

TEST_CASE("cpu-fallback merges nodes with one cause, and counts their copies") {
  const report::Report report = profile(model_of(
      "g (float[250] x) => (y) { a = Neg(x) b = Atan(a) c = Neg(b) d = Atan(c) y = Neg(d) }"));
  const findings::Finding fallback = finding(report, "cpu-fallback");
  CHECK(fallback.severity == Severity::Warning);
  CHECK(fallback.nodes == std::vector<std::string>{"b", "d"});
  CHECK(contains(fallback.message, "4 Memcpy nodes, moving 4.00 kB"));
  CHECK(report.verdict.starts_with("Placement costs"));
  CHECK(!has_finding(report, "host-value-copy"));
}

TEST_CASE("host-value-copy is for Memcpy nodes that no fallback explains") {
  const report::Report report = profile(model_of(
      "g (float[N] x) => (y) { a = Neg(x) s = Shape(a) n = Cast<to = 1>(s) y = Div(a, n) }"));
  CHECK(finding(report, "host-value-copy").nodes == std::vector<std::string>{"y"});
  CHECK(contains(finding(report, "shape-arithmetic").message, "1 small upload"));
  CHECK(!has_finding(report, "cpu-fallback"));
}

TEST_CASE("the upload of an input that a fallback reads too is that fallback's") {
  CHECK(!finds("host-value-copy", "g (float[4] x) => (y, z) { y = Asinh(x) z = Neg(x) }"));
}

TEST_CASE("shape arithmetic is not called harmless when it is most of the run") {
  std::string nodes = "s0 = Shape(x) ";
  for (int i = 0; i < 400; ++i) nodes += fmt::format("s{} = Abs(s{}) ", i + 1, i);
  const report::Report report =
      profile(model_of("g (float[N] x) => (y) { " + nodes + "y = Reshape(x, s400) }"));
  CHECK(contains(finding(report, "shape-arithmetic").remedy.text, "fixed input shapes"));
}

TEST_CASE("a large input that the rule for shape arithmetic pulls onto the CPU is a fallback") {
  const graph::Model model =
      model_of("g (float[N] x) => (y) { s = Shape(x) n = Cast<to = 1>(s) y = Mul(x, n) }");
  CHECK(finding(profile(model, quick_options({{"N", 1'000'000}})), "cpu-fallback").nodes ==
        std::vector<std::string>{"y"});
  CHECK(!has_finding(profile(model, quick_options({{"N", 4}})), "cpu-fallback"));
}

TEST_CASE(
    "a quantized convolution keeps its reason through the CPU's change of layout, and is one "
    "finding") {
  const report::Report report = profile(model_of(R"(g (uint8[1, 2, 4, 4] x) => (y)
      <float s = {0.5}, uint8 z = {0}, uint8[1, 2, 1, 1] w = {1, 2}> { y = QLinearConv(x, s, z, w, s, z, s, z) })"));
  for (const report::Node& node : report.nodes) {
    CHECK((node.fallback.value_or(placement::Fallback{}).reason == placement::Reason::NoKernel) ==
          (node.op_type == "QLinearConv"));
  }
  CHECK(finding(report, "cpu-fallback").nodes.size() == report.nodes.size());
  CHECK(contains(finding(report, "cpu-fallback").remedy.text, "use the float or float16 model"));
}

TEST_CASE("the verdict names a costly operator that no finding covers") {
  CHECK(contains(
      profile(model_of("g (float[1024, 1024] x) => (y) { a = MatMul(x, x) y = MatMul(a, a) }"))
          .verdict,
      "MatMul ("));
}

TEST_CASE("launch-bound offers neither a batch nor a CUDA graph that the model cannot have") {
  const std::string remedy = finding(profile(model_of(R"(g (float[4] x) => (y) {
    a = Sin(x) b = Sin(a) c = Sin(b) d = Sin(c) e = Sin(d) f = Sin(e) g = Sin(f) h = Sin(g) i = Sin(h) j = Sin(i) y = NonZero(j)
  })")),
                                     "launch-bound")
                                 .remedy.text;
  CHECK(!contains(remedy, "--dim"));
  CHECK(!contains(remedy, "enable_cuda_graph"));
}

TEST_CASE("hidden-sync is for sizes that depend on the data") {
  CHECK(finds("hidden-sync", "g (float[9] x) => (y) { y = NonZero(x) }"));
  CHECK(!finds("hidden-sync", "g (float[9] x) => (y) <int64[1] k = {3}> { y, i = TopK(x, k) }"));
}

TEST_CASE("decomposed-groupnorm leaves a real InstanceNormalization alone") {
  CHECK(!finds("decomposed-groupnorm",
               "g (float[1, 2, 9] x, float[2] s) => (y) { n = InstanceNormalization(x, s, s) y = "
               "Mul(n, x) }"));
}

TEST_CASE("loop-sync does not take a recurrence for a loop over the batch") {
  const report::Report report = diagnose(
      model_of(R"(g (float[T, 4] x, float[4] h0) => (y) <int64 first = {0}, bool go = {1}> {
    s = Shape(x) n = Gather(s, first) y = Loop<body = b (int64 i, bool c, float[4] h) => (bool d, float[4] next) {
      d = Identity(c) row = Gather(x, i) a = Add(row, h) next = Tanh(a) }>(n, go, h0) })"),
      quick_options({{"T", 5}}));
  CHECK(!contains(finding(report, "loop-sync").message, "of the batch"));
  CHECK(contains(finding(report, "loop-sync").remedy.text, "Unroll"));
}

TEST_CASE("the verdict counts one fallback once, whatever Casts ONNX Runtime puts around it") {
  const report::Report report = diagnose(
      model_of("g (float16[8] x) => (y) { a = Neg(x) b = Atan(a) y = Neg(b) }"), quick_options());
  CHECK(contains(report.verdict, "1 CPU fallback and 2 Memcpy nodes"));
  CHECK(contains(report::to_terminal(report, false), "1 real fallback"));
}

TEST_CASE("shape arithmetic that the CPU's optimizers fuse is still shape arithmetic") {
  const report::Report report = diagnose(
      model_of(
          R"(g (float[A, B, C] x) => (y, z, w) <int64 i = {0}, int64 j = {1}, int64 k = {2}, int64[3] order = {2, 0, 1}> {
    t = Shape(x) s = Gather(t, order) a = Gather(s, i) b = Gather(s, j) c = Gather(s, k) y = Range(i, a, j) z = Range(i, b, j) w = Range(i, c, j) })"),
      quick_options());
  CHECK(std::ranges::count(report.nodes, "Split", &report::Node::op_type) == 1);
  CHECK(!has_finding(report, "cpu-fallback"));
}

TEST_CASE("cuda-graph-blocked offers no rewrite that leaves a copy") {
  const report::Report report = diagnose(model_of(R"(g (float[N, 4] x) => (y) {
    a = Neg(x) b = Hardmax(a) s = Shape(b) c = Reshape(b, s) y = Neg(c) })"),
                                         quick_options());
  CHECK(finding(report, "cuda-graph-blocked").passes.empty());
}

TEST_CASE("a rewrite that costs more launches than the fallback costs time says so") {
  const graph::Model model =
      model_of("g (float[N] x) => (y) { a = Neg(x) b = Asin(a) y = Neg(b) }");
  const auto remedy = [&](int64_t length) {
    return finding(diagnose(model, quick_options({{"N", length}})), "cpu-fallback").remedy.text;
  };
  CHECK(contains(remedy(4), "pays only with a CUDA graph"));
  CHECK(remedy(1'000'000).starts_with("Run `ortdiag rewrite"));
  CHECK(!contains(remedy(1'000'000), "pays only with a CUDA graph"));
}

TEST_CASE("loop-sync warns of a few iterations only if each has a download") {
  const auto loop = [](const char* condition) {
    return fmt::format(R"(g (float[6] x) => (y) <int64 iterations = {{5}}, bool go = {{1}}> {{
      y = Loop<body = body (int64 i, bool c, float[6] h) => (bool again, float[6] out) {{ {} out = Neg(h) }}>(iterations, go, x)
    }})",
                       condition);
  };
  const auto severity = [&](const char* condition) {
    return finding(profile(model_of(loop(condition))), "loop-sync").severity;
  };
  CHECK(severity("top = ReduceMax<keepdims = 0>(h) again = Equal(top, top)") == Severity::Warning);
  CHECK(severity("again = Constant<value = bool {1}>()") == Severity::Info);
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
  CHECK(contains(finding(report, "io-copies").remedy.text,
                 R"(bind_ortvalue_input("a\"); evil(\"", )"));
}

bool diagnoses(const char* code, const std::string& graph_text, int opset = 18) {
  return has_finding(diagnose(model_of(graph_text, opset)), code);
}

TEST_CASE("every finding and reason has a whole explanation under a code of its own") {
  for (const findings::Chapter& chapter : findings::catalogue()) {
    for (const findings::Explanation* about : chapter.explanations) {
      CAPTURE(about->code);
      CHECK(findings::find_explanation(about->code) == about);
      for (const std::string_view text :
           {about->title, about->finds, about->matters, about->remedy})
        CHECK(!text.empty());
    }
  }
  for (int reason = 0; reason <= static_cast<int>(placement::Reason::Unknown); ++reason)
    CHECK(findings::find_explanation(placement::code(static_cast<placement::Reason>(reason))));
}

TEST_CASE("a model that takes next to no time gets no warning for its shares") {
  const report::Report report = diagnose(model_of("g (float[8] x) => (y) { y = Neg(x) }"));
  REQUIRE(has_finding(report, "io-copies"));
  for (const findings::Finding& found : report.findings) CHECK(found.severity == Severity::Info);
}

TEST_CASE(
    "opset-mismatch names the nearest opset with a kernel, and leaves the cost to the fallback") {
  const report::Report report =
      diagnose(model_of("g (float[8] x) => (y) { a = Neg(x) y = Elu(a) }", 22));
  CHECK(contains(finding(report, "opset-mismatch").remedy.text, "opset_version=21"));
  CHECK(!finding(report, "opset-mismatch").cost_us);
  CHECK(report.findings.at(0).code == "cpu-fallback");
  CHECK(report.findings.at(1).code == "opset-mismatch");
  CHECK(!diagnoses("opset-mismatch", "g (float[8] x) => (y) { a = Neg(x) y = Atan(a) }", 22));
}

TEST_CASE("newer-release is for a kernel that came later") {
  const graph::Model model = model_of(
      R"(g (float[1, 1, 2, 2] x) => (y) <float[4] s = {1, 1, 2, 2}> { a = Resize(x, , s) y = Atan(a) })",
      19);
  CHECK(finding(diagnose(model, {{.release = "1.22"}}), "newer-release").nodes ==
        std::vector<std::string>{"a"});
  CHECK(!has_finding(diagnose(model), "newer-release"));
}

TEST_CASE("fp16-on-cpu needs the Casts that ONNX Runtime adds") {
  CHECK(diagnoses("fp16-on-cpu", "g (float16[8] x) => (y) { a = Neg(x) y = Atan(a) }"));
  CHECK(!diagnoses("fp16-on-cpu", "g (float[8] x) => (y) { a = Neg(x) y = Atan(a) }"));
}

TEST_CASE("fp64-leak names the source, and leaves shape arithmetic alone") {
  const report::Report report = diagnose(
      model_of("g (float[2000, 2000] x) => (y) { d = Cast<to = 11>(x) y = MatMul(d, d) }"));
  CHECK(contains(finding(report, "fp64-leak").message, "comes in at Cast 'd'"));
  CHECK(finding(report, "fp64-leak").severity == Severity::Warning);
  CHECK(!diagnoses("fp64-leak",
                   "g (float[N] x) => (y) { s = Shape(x) d = Cast<to = 11>(s) r = Sqrt(d) n = "
                   "Cast<to = 7>(r) y = Tile(x, n) }"));
}

TEST_CASE("quantized-ops is for QDQ pairs too, though they stay on CUDA") {
  CHECK(diagnoses("quantized-ops",
                  "g (float[8] x) => (y) <float s = {0.5}, int8 z = {0}> { q = QuantizeLinear(x, "
                  "s, z) y = DequantizeLinear(q, s, z) }"));
  CHECK(!diagnoses("quantized-ops", "g (uint8[8] x) => (y) { y = Cast<to = 1>(x) }"));
}

TEST_CASE("input-on-cpu is for an input that can grow") {
  CHECK(diagnoses("input-on-cpu",
                  "g (float[N] x) => (y) { s = Shape(x) n = Cast<to = 1>(s) y = Mul(x, n) }"));
  CHECK(!diagnoses(
      "input-on-cpu",
      "g (float[N] x, float[1] k) => (y) { s = Shape(x) n = Cast<to = 1>(s) y = Mul(k, n) }"));
}

TEST_CASE("cuda-kernel-fails knows each limit of the contrib GroupNorm") {
  const auto fails = [](const char* data, const char* weights, const char* attributes) {
    return diagnoses("cuda-kernel-fails",
                     fmt::format("g ({0} x, {1} w) => ({0} y) {{ y = "
                                 "com.microsoft.GroupNorm<activation = 0, {2}>(x, w, w) }}",
                                 data, weights, attributes));
  };
  CHECK(!fails("float16[1, 4, 4, 8]", "float[8]", "groups = 4"));
  CHECK(fails("float16[1, 4, 4, 8]", "float[8]", "groups = 8"));
  CHECK(fails("float16[1, 4, 4, 8]", "float[8]", "groups = 3"));
  CHECK(fails("float16[1, 4, 4, 8]", "float16[8]", "groups = 4"));
  CHECK(fails("float16[1, 8, 4, 4]", "float[8]", "groups = 4, channels_last = 0"));
  CHECK(fails("float16[1, 4, 4, 4, 8]", "float[8]", "groups = 4"));
  CHECK(fails("float16[1, 4, 4, 1028]", "float[1028]", "groups = 2"));
}

TEST_CASE("kv-cache-copies pairs past with present, and goes with binding") {
  const graph::Model model = model_of(
      "g (float[1, 8, 512, 64] old, float[1, 8, 1, 64] x) => (kept) { k = Neg(x) kept = "
      "Concat<axis = 2>(old, k) }");
  CHECK(contains(finding(diagnose(model), "kv-cache-copies").remedy.text, R"("kept": "old")"));
  CHECK(finding(diagnose(model), "kv-cache-copies").severity == Severity::Warning);
  CHECK(!has_finding(diagnose(model, {{.io = runtime::Io::Device}}), "kv-cache-copies"));
  CHECK(!diagnoses("kv-cache-copies",
                   "g (float[1, 3, 8, 8] x) => (y) { k = Neg(x) y = Concat<axis = 1>(x, k) }"));
}

TEST_CASE("hidden-sync is for an If on a computed condition, not on an input") {
  const std::string branches =
      "y = If<then_branch = t () => (float[6] p) { p = Neg(x) }, else_branch = e () => (float[6] "
      "q) { q = Abs(x) }>(c) }";
  CHECK(diagnoses("hidden-sync",
                  "g (float[6] x, float k) => (y) { n = Neg(k) c = Less(n, k) " + branches));
  CHECK(!diagnoses("hidden-sync", "g (float[6] x, bool c) => (y) { " + branches));
}

TEST_CASE("loop-copies is for a loop that uploads and does not wait") {
  const auto loop = [](const char* step) {
    return fmt::format(R"(g (float[6] x) => (y) <int64 iterations = {{5}}, bool go = {{1}}> {{
      y = Loop<body = body (int64 i, bool c, float[6] h) => (bool again, float[6] out) {{
        again = Constant<value = bool {{1}}>() {} }}>(iterations, go, x) }})",
                       step);
  };
  CHECK(diagnoses("loop-copies", loop("f = Cast<to = 1>(i) out = Add(h, f)")));
  CHECK(!diagnoses("loop-copies", loop("out = Neg(h)")));
}

TEST_CASE("LayerNorm and GELU are reported only if ONNX Runtime leaves them in pieces") {
  const graph::Model model = model_of(R"(g (float[2, 4] x) => (y)
      <float two = {2}, float eps = {0.00001}, float[4] w = {1, 2, 3, 4}, float root = {1.4142135}, float one = {1}, float half = {0.5}> {
    m = ReduceMean<axes = [-1]>(x) d = Sub(x, m) p = Pow(d, two) v = ReduceMean<axes = [-1]>(p) e = Add(v, eps)
    s = Sqrt(e) n = Div(d, s) a = Mul(n, w) b = Add(a, w)
    r = Div(b, root) f = Erf(r) o = Add(f, one) t = Mul(b, o) y = Mul(t, half)
  })",
                                      17);
  for (const char* code : {"decomposed-layernorm", "decomposed-gelu"}) {
    CHECK(has_finding(diagnose(model, {{.level = placement::Level::None}}), code));
    CHECK(!has_finding(diagnose(model), code));
  }
}

TEST_CASE("layout-transposes is for those around convolutions, not those of attention") {
  const auto chain = [](const char* op) {
    std::string nodes;
    for (int i = 0; i < 2; ++i) {
      nodes += fmt::format(
          "a{0} = Transpose<perm = [0, 3, 1, 2]>(t{0}) b{0} = {2}(a{0}, w) c{0} = Transpose<perm = "
          "[0, 2, 3, 1]>(b{0}) t{1} = LayerNormalization(c{0}, s) ",
          i, i + 1, op);
    }
    return "g (float[1, 2, 2, 2] t0, float[2, 2, 2, 2] w, float[2] s) => (t2) { " + nodes + "}";
  };
  CHECK(diagnoses("layout-transposes", chain("Conv<pads = [0, 0, 1, 1]>")));
  CHECK(!diagnoses("layout-transposes", chain("MatMul")));
}

TEST_CASE("cudnn-replanning is for an open width, not an open batch") {
  CHECK(diagnoses("cudnn-replanning",
                  "g (float[1, 2, 4, W] x, float[2, 2, 1, 1] w) => (y) { y = Conv(x, w) }"));
  CHECK(!diagnoses("cudnn-replanning",
                   "g (float[N, 2, 4, 4] x, float[2, 2, 1, 1] w) => (y) { y = Conv(x, w) }"));
}

TEST_CASE("cudnn-replanning warns of a length that the model computes") {
  const report::Report report = diagnose(model_of(R"(g (float[4] d, float[1, 1, 1] w) => (y)
      <float zero = {0}, float one = {1}, int64[2] axes = {0, 1}> {
    n = ReduceSum<keepdims = 0>(d) r = Range(zero, n, one) u = Unsqueeze(r, axes) y = Conv(u, w) })"));
  CHECK(finding(report, "cudnn-replanning").severity == Severity::Warning);
  CHECK(contains(report.verdict, "only a run can tell"));
}

TEST_CASE("the fallbacks for one opset are one finding, and a GroupNorm among them is still seen") {
  const report::Report report = diagnose(model_of(R"(g (float[1, 4, 4] x, float[2] s) => (y)
      <int64[3] grouped = {0, 2, -1}, int64[3] back = {1, 4, 4}> {
    a = Neg(x) g = Reshape(a, grouped) n = InstanceNormalization(g, s, s) r = Reshape(n, back) y = Elu(r) })",
                                                  22));
  CHECK(finding(report, "cpu-fallback").nodes == std::vector<std::string>{"n", "y"});
  CHECK(has_finding(report, "decomposed-groupnorm"));
}

TEST_CASE("cuda-graph-blocked allows shape arithmetic, but not its upload") {
  CHECK(diagnoses(
      "cuda-graph-blocked",
      "g (float[N] x) => (y) { a = Neg(x) s = Shape(a) n = Cast<to = 1>(s) y = Div(a, n) }"));
  CHECK(
      !diagnoses("cuda-graph-blocked",
                 "g (float[N] x) => (y) { a = Neg(x) s = Shape(a) n = Add(s, s) y = Tile(a, n) }"));
}

TEST_CASE("unet3d_groupnorm: the CPU nodes are harmless, and the GroupNorms are in pieces") {
  const report::Report report = profile(sample_model("unet3d_groupnorm"));
  CHECK(report.verdict.starts_with("Placement is not the problem"));
  CHECK(finding(report, "shape-arithmetic").nodes.size() == 27);
  CHECK(contains(finding(report, "shape-arithmetic").message, "causes no copy"));
  CHECK(finding(report, "decomposed-groupnorm")
            .message.starts_with("14 GroupNorms were exported as 6 nodes each"));
  CHECK(finding(report, "decomposed-groupnorm").nodes.size() == 14 * 6);
  CHECK(accounted_time(report) == doctest::Approx(report.timing->split.total).epsilon(0.02));
}

TEST_CASE("cnn_view: the forced nodes are optimized away, and the input is copied") {
  const report::Report report = profile(sample_model("cnn_view"), quick_options({{"batch", 32}}));
  CHECK(finding(report, "shape-arithmetic").nodes ==
        std::vector<std::string>{"/Gather", "/Unsqueeze", "/Concat"});
  CHECK(contains(finding(report, "shape-arithmetic").message, "removes it at its default level"));
  CHECK(contains(finding(report, "io-copies").message, "4.82 MB of input"));
  CHECK(contains(finding(report, "io-copies").remedy.text, R"(bind_output("output1", "cuda"))"));
  CHECK(contains(finding(report, "convolution-bound").remedy.text, "prefer_nhwc"));
}

TEST_CASE("reid_tf_style: the Loop waits once per image, launches are small, and threads spin") {
  const report::Report report =
      profile(sample_model("reid_tf_style"), quick_options({{"batch", 5}}));
  CHECK(report.verdict.starts_with("Placement is not the problem"));
  CHECK(contains(finding(report, "loop-sync").message,
                 "each of its 5 iterations per run (once per image"));
  CHECK(contains(finding(report, "launch-bound").remedy.text, "because of its control flow"));
  CHECK(contains(finding(report, "cpu-spinning").remedy.text, "session.intra_op.allow_spinning"));
}

TEST_CASE("denoiser_unet: placement is clean, and nothing blames it") {
  const report::Report report = profile(sample_model("denoiser_unet"));
  CHECK(report.verdict.starts_with("Placement is not the problem: every node is on CUDA"));
  for (const char* code : {"cpu-fallback", "shape-arithmetic", "loop-sync", "cpu-spinning"})
    CHECK(!has_finding(report, code));
}

}  // namespace
}  // namespace ortdiag::testing
