// The passes together, and after ONNX Runtime's optimizers. passes/ tests each alone.
#include <fmt/ranges.h>

#include "ortdiag/jobs/rewrite.hpp"
#include "support/models.hpp"

namespace ortdiag::testing {
namespace {

jobs::Rewritten rewritten(const std::string& graph_text, int opset, jobs::RewriteOptions options) {
  options.for_cuda_graph = true;  // At these small sizes, few changes would pay otherwise.
  const jobs::Rewritten result =
      jobs::rewrite(model_of(graph_text, opset), options, [](const std::string& /*stage*/) {});
  REQUIRE_MESSAGE(result.report.verification.status == report::Verification::Status::Match,
                  result.report.verification.problem);
  REQUIRE(result.report.left_out.empty());
  return result;
}

std::string ops_after(const std::string& graph_text, int opset = 18,
                      const jobs::RewriteOptions& options = {}) {
  const jobs::Rewritten result = rewritten(graph_text, opset, options);
  std::vector<std::string> types;
  for (const graph::Node& node : result.model.graph().nodes()) types.push_back(node.op.type);
  return fmt::to_string(fmt::join(types, " "));
}

// Before and after.
std::string copies(const std::string& graph_text, int opset = 18,
                   const jobs::RewriteOptions& options = {}) {
  const report::RewriteReport report = rewritten(graph_text, opset, options).report;
  return fmt::format("{} -> {}", report.before.copies, report.after.copies);
}

jobs::RewriteOptions with_pass(const passes::Pass& pass) {
  jobs::RewriteOptions options;
  options.passes.insert(&pass);
  return options;
}

TEST_CASE("opset: a Gelu, the model's own or a fused one, does not hold the model at opset 20") {
  for (const char* gelu :
       {"a = Gelu(x)", "a = Gelu<approximate = \"tanh\">(x)",
        "u = Div(x, root2) e = Erf(u) f = Add(e, one) h = Mul(x, f) a = Mul(h, half)"}) {
    CAPTURE(gelu);
    const report::RewriteReport report =
        rewritten(fmt::format("g (float[N, 4] x) => (y) <float one = {{1}}, float half = {{0.5}}, "
                              "float root2 = {{1.4142135}}> {{ {} b = ReduceMax(a) y = Neg(b) }}",
                              gelu),
                  20, {{{.release = "1.22"}}})
            .report;
    CHECK(report.after.cpu_nodes == 0);
    CHECK(report.after.nodes == 3);
  }
}

TEST_CASE("equivalents: each removes its copies") {
  for (const char* node : {"b = Atan(a)", "b = Acos(a)", "b = Asinh(a)", "b = Atanh(a)",
                           "e = Exp(a) b = Acosh(e)", "b = Celu<alpha = 2.0>(a)", "b = Mean(a, x)",
                           "b = ArgMin<axis = 1, select_last_index = 1>(a)",
                           "b = ConvTranspose<strides = [2], auto_pad = \"SAME_LOWER\">(a, w)",
                           "s = Transpose<perm = [1, 2, 0]>(a) b = STFT(s, hop, , frame)"}) {
    CAPTURE(node);
    CHECK(copies(fmt::format("g (float[1, 2, 16] x, float[2, 1, 3] w) => (y) <int64 hop = {{2}}, "
                             "int64 frame = {{8}}> {{ a = Neg(x) {} y = Neg(b) }}",
                             node))
              .ends_with("-> 0"));
  }
}

TEST_CASE("host-scalars: a length reaches the GPU with no copy") {
  CHECK(copies("g (float[N] x) => (y) { a = Neg(x) s = Shape(a) f = Cast<to = 1>(s) r = Sqrt(f) y "
               "= Div(a, r) }") == "1 -> 0");
  CHECK(copies("g (float[N] x) => (y) { s = Shape(x) f = Cast<to = 1>(s) y = Mul(x, f) }") ==
        "1 -> 0");
}

TEST_CASE("quantized-bias: the bias stays off the CPU after ONNX Runtime's own optimizers") {
  CHECK(
      copies(
          R"(g (float[N, 1, 4] x) => (y) <int8[1, 1, 1] w = {70}, int32[1] b = {500}, float s = {0.01}, float bs = {0.0001}, int8 z = {0}> {
    q = QuantizeLinear(x, s, z) a = DequantizeLinear(q, s, z) wf = DequantizeLinear(w, s, z) bf = DequantizeLinear(b, bs)
    c = Conv(a, wf, bf) r = QuantizeLinear(c, s, z) y = DequantizeLinear(r, s, z) })") == "1 -> 0");
}

TEST_CASE("dequantize runs only when asked") {
  const std::string model =
      R"(g (float[N, 2] x) => (y) <int8[2, 2] w = {10, -20, 30, 40}, float ws = {0.01}> {
    a = Tanh(x) q, s, z = DynamicQuantizeLinear(a) i = MatMulInteger(q, w, z) f = Cast<to = 1>(i) k = Mul(s, ws) y = Mul(f, k) })";
  CHECK(contains(rewritten(model, 18, {}).report.leftovers.at(0).advice, "--dequantize"));
  CHECK(ops_after(model, 18, with_pass(passes::kDequantize)) == "Tanh MatMul");
}

TEST_CASE("a verification that saw only NaN says so") {
  const auto notes = [](const char* op) {
    return rewritten(fmt::format("g (float[4] x) => (y) {{ p = Abs(x) a = Neg(p) y = {}(a) }}", op),
                     18, {})
        .report.notes;
  };
  CHECK(contains(notes("Log").at(0).text, "infinity, text or nothing for 'y'"));
  CHECK(notes("Exp").empty());
}

TEST_CASE(
    "an If is inlined if its condition is known, and becomes Where only if both branches are "
    "cheap") {
  const auto model = [](const char* condition, const char* op) {
    return fmt::format(R"(g (float[4, 4] x) => (y) <int64 k = {{3}}, float t = {{0.5}}> {{ {}
      y = If<then_branch = a () => (float[4, 4] r) {{ r = {}(x, x) }}, else_branch = b () => (float[4, 4] r) {{ r = Neg(x) }}>(c) }})",
                       condition, op);
  };
  const char* on_data = "m = ReduceMin<keepdims = 0>(x) c = Greater(m, t)";
  CHECK(ops_after(model("n = Size(x) c = Greater(n, k)", "MatMul")) == "MatMul");
  CHECK(ops_after(model(on_data, "Mul")) == "ReduceMin Greater Mul Neg Where");
  CHECK(contains(ops_after(model(on_data, "MatMul")), "If"));
}

TEST_CASE("an If that asks whether an input is empty stays") {
  for (const char* test : {"c = Greater(n, zero)", "c = Equal(n, zero)", "c = Cast<to = 9>(n)",
                           "m = Add(n, n) c = Less(zero, m)"}) {
    CAPTURE(test);
    CHECK(contains(
        ops_after(fmt::format(
            R"(g (float[P] past, float[4] x) => (y) <int64 zero = {{0}}> {{ n = Size(past) {}
      y = If<then_branch = a () => (float[4] r) {{ r = Softmax(x) }}, else_branch = b () => (float[4] r) {{ r = Neg(x) }}>(c) }})",
            test)),
        "If"));
  }
}

TEST_CASE("opset: a function whose body lacks a kernel is reason to move") {
  CHECK(copies("g (float[4] x) => (y) { a = Neg(x) b = Mish(a) y = Neg(b) }", 22,
               {.session = {{.release = "1.22"}}})
            .ends_with("-> 0"));
}

TEST_CASE("an input that a fallback shares with the GPU is not taken for a length") {
  const report::RewriteReport report =
      rewritten("g (float[4] x) => (y, z) { y = Hardmax(x) z = Neg(x) }", 18, {}).report;
  CHECK(report.after.copies == 1);
  CHECK(report.leftovers.size() == 1);
}

}  // namespace
}  // namespace ortdiag::testing
