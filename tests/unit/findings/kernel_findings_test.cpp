// The findings about what happens on CUDA itself. Each has a model that shows it and one that only
// looks alike.
#include <fmt/format.h>

#include "ortdiag/findings/catalogue.hpp"
#include "support/models.hpp"

namespace ortdiag::testing::kernel_findings_test {

report::Report diagnose_text(const std::string& graph,
                             const std::map<std::string, int64_t>& dims = {},
                             const char* release = "1.30") {
  jobs::ProfileOptions options = quick_options(dims);
  options.release = release;
  options.io = runtime::Io::Device;
  return diagnose(model_of(graph), options);
}

TEST_CASE("a slow kernel is counted only in the releases that have it") {
  const char* graph =
      R"(g (float[1, 8, 48, 48, 48] x) => (y) <float[5] s = {1, 1, 2, 2, 2}> { y = Resize(x, , s) })";
  const report::Report old = diagnose_text(graph, {}, "1.22");
  const report::Report mended = diagnose_text(graph, {}, "1.25");
  CHECK(finding(old, "slow-kernel").remedy.text.starts_with("Upgrade to ONNX Runtime 1.25"));
  CHECK(!has_finding(mended, "slow-kernel"));
  CHECK(old.estimate.value().split.total > 10 * mended.estimate.value().split.total);
}

TEST_CASE("CumSum is slow on a long axis, and ScatterND on long slices") {
  const char* sum = "g (float[B, N] x) => (y) <int64 a = {1}> { y = CumSum(x, a) }";
  CHECK(has_finding(diagnose_text(sum, {{"B", 1}, {"N", 100'000}}), "slow-kernel"));
  CHECK(!has_finding(diagnose_text(sum, {{"B", 10'000}, {"N", 10}}), "slow-kernel"));
  const char* scatter =
      "g (float[R, N] x, int64[2, 1] i, float[2, N] u) => (y) { y = ScatterND(x, i, u) }";
  CHECK(has_finding(diagnose_text(scatter, {{"R", 4}, {"N", 100'000}}), "slow-kernel"));
  CHECK(!has_finding(diagnose_text(scatter, {{"R", 100'000}, {"N", 4}}), "slow-kernel"));
}

TEST_CASE("NonMaxSuppression waits three times for each class") {
  const report::Report report = diagnose_text(R"(
    g (float[1, 100, 4] b, float[1, 80, 100] s) => (y) <int64[1] k = {10}, float[1] t = {0.5}> {
    y = NonMaxSuppression(b, s, k, t, t) })");
  CHECK(node_named(report, "y").effort.value().waits == 240);
  CHECK(finding(report, "hidden-sync").severity == Severity::Warning);
}

TEST_CASE("a Loop waits after every iteration, even with no download") {
  const report::Report report = diagnose_text(R"(
    g (float[4] x) => (y) <int64 n = {200}> {
    y = Loop(n, , x) <body = b (int64 i, bool c, float[4] h) => (bool c, float[4] t) { t = Tanh(h) }> })");
  CHECK(node_named(report, "y").effort.value().waits == 200);
  CHECK(finding(report, "loop-sync").severity == Severity::Warning);
}

TEST_CASE("the peak counts what is alive at once, and a view keeps its source alive") {
  const auto peak = [](const char* nodes) {
    return diagnose_text(fmt::format("g (float[10, 100] x) => (y) {{ {} }}", nodes))
        .memory.value()
        .peak_bytes;
  };
  CHECK(peak("a = Tanh(x) b = Sin(a) c = Cos(b) y = Tanh(c)") == 3 * 4000);
  CHECK(peak("a = Tanh(x) v = Flatten<axis = 0>(a) b = Sin(a) c = Cos(b) w = Flatten<axis = 0>(c) "
             "y = Add(w, v)") == 4 * 4000);
}

TEST_CASE("the largest batch that is said to fit does, and a larger one does not") {
  const char* graph =
      "g (float[N, 1000000] x, float[400000000] fixed) => (y) { m = ReduceSum(fixed) y = Add(x, m) "
      "}";
  const std::string remedy = finding(diagnose_text(graph, {{"N", 5000}}), "gpu-memory").remedy.text;
  const int64_t batch = std::stoll(remedy.substr(remedy.find_first_of("0123456789")));
  CHECK(!has_finding(diagnose_text(graph, {{"N", batch}}), "gpu-memory"));
  CHECK(has_finding(diagnose_text(graph, {{"N", batch + 2}}), "gpu-memory"));
}

TEST_CASE("attention is a Softmax between two products of activations") {
  const char* graph = R"(
    g (float[1, 8, T, 64] q, float[1, 8, 64, T] k, float[1, 1, 1, T] mask) => (y) <float zero = {0}> {
    s = MatMul(q, k)  m = Add(mask, s)  p = Softmax(m)  n = IsNaN(p)  w = Where(n, zero, p)  y = MatMul(w, q) })";
  CHECK(finding(diagnose_text(graph, {{"T", 2048}}), "decomposed-attention").severity ==
        Severity::Warning);
  CHECK(finding(diagnose_text(graph, {{"T", 64}}), "decomposed-attention").severity ==
        Severity::Info);
  CHECK(!has_finding(diagnose_text(R"(
    g (float[1, 8, 2] x) => (y) <float[2, 2] w = {1, 2, 3, 4}> { s = MatMul(x, w)  p = Softmax(s)  y = MatMul(p, w) })"),
                     "decomposed-attention"));
}

TEST_CASE("a float16 sum of squares overflows, and one in float32 does not") {
  const report::Report report = diagnose_text(
      "g (float16[2, 512] x) => (y) <int64[1] a = {1}> { q = Mul(x, x)  s = ReduceSum(q, a)  y = "
      "Sqrt(s) }");
  CHECK(contains(finding(report, "fp16-overflow").message, "about 11.3"));
  CHECK(!has_finding(diagnose_text(R"(
    g (float16[2, 512] x) => (y) <int64[1] a = {1}> {
    f = Cast<to = 1>(x)  q = Mul(f, f)  s = ReduceSum(q, a)  r = Sqrt(s)  y = Cast<to = 10>(r) })"),
                     "fp16-overflow"));
  CHECK(has_finding(
      diagnose_text("g (float16[4] x) => (y) <float16 low = {64512}> { y = Mul(x, low) }"),
      "fp16-overflow"));
}

TEST_CASE("only a Cast that is undone is a round trip") {
  const auto finds = [](int last_type) {
    return has_finding(
        diagnose_text(fmt::format("g (float[4] x) => (y) {{ a = Tanh(x)  h = Cast<to = 10>(a)  f = "
                                  "Cast<to = {}>(h)  y = Neg(f) }}",
                                  last_type)),
        "cast-round-trips");
  };
  CHECK(finds(1));
  CHECK(!finds(11));
}

TEST_CASE("a weight among the inputs is found, and a setting with a default is not") {
  CHECK(has_finding(
      diagnose_text("g (float[1, 2] x, float[2, 1] w = {1, 2}) => (y) { y = MatMul(x, w) }"),
      "weights-as-inputs"));
  CHECK(!has_finding(diagnose_text("g (float[1, 2] x, float t = {0.5}) => (y) { y = Mul(x, t) }"),
                     "weights-as-inputs"));
}

TEST_CASE("a ScatterND is an assignment unless its indices are data") {
  CHECK(has_finding(
      diagnose_text(
          "g (float[4] x, float[2] u) => (y) <int64[2, 1] i = {0, 1}> { y = ScatterND(x, i, u) }"),
      "slice-assignment"));
  CHECK(!has_finding(
      diagnose_text("g (float[4] x, float[2] u, int64[2, 1] i) => (y) { y = ScatterND(x, i, u) }"),
      "slice-assignment"));
}

TEST_CASE("work between saved Memcpy nodes is not called shape arithmetic") {
  const report::Report report = diagnose_text(R"(
    g (float[N, 9] x) => (y) { p = Softmax(x)  h = MemcpyToHost(p)  i = ArgMax<axis = 1>(h)  d = MemcpyFromHost(i)  y = Abs(d) })");
  CHECK(has_finding(report, "saved-memcpy"));
  CHECK(!has_finding(report, "shape-arithmetic"));
}

TEST_CASE("replanning follows the release") {
  const char* graph = "g (float[1, 2, H, W] x, float[2, 2, 3, 3] w) => (y) { y = Conv(x, w) }";
  CHECK(contains(finding(diagnose_text(graph, {}, "1.31"), "cudnn-replanning").message,
                 "the last run's"));
  CHECK(
      contains(finding(diagnose_text(graph, {}, "1.32"), "cudnn-replanning").message, "8 shapes"));
}

TEST_CASE("a size that a node forces is not guessed") {
  const report::Report report = diagnose_text(
      "g (float[B, 3, past, D] c, float[B, 3, 1, 40] k) => (y) { n = Neg(k)  y = Concat<axis = "
      "2>(c, n) }");
  CHECK(report.defaulted_dims.at("D") == 40);
}

TEST_CASE("a pasted line is explained by its most telling words") {
  for (const auto& [line, code] : std::map<std::string, std::string>{
           {"Failed to find kernel for MemcpyToHost(1)", "saved-memcpy"},
           {"Could not find an implementation for Conv(22) node", "no-provider"},
           {"3 Memcpy nodes are added to the graph", "memcpy-nodes-added"},
           {"CUDA failure 2: out of memory", "gpu-memory"}})
    CHECK(findings::find_explanation(line)->code == code);
}

}  // namespace ortdiag::testing::kernel_findings_test
