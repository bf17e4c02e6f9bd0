#include <fmt/format.h>

#include "ortdiag/core/error.hpp"
#include "ortdiag/placement/predict.hpp"
#include "ortdiag/runtime/place.hpp"
#include "support/models.hpp"

namespace ortdiag::testing {
namespace {

using placement::Level;
using placement::Release;
using Lines = std::multiset<std::string>;

// One line for each CPU node and each Memcpy node.
Lines lines_of(const placement::Placement& placed) {
  Lines lines;
  for (graph::NodeId id = 0; id < placed.nodes.size(); ++id) {
    const graph::Node& node = placed.graph().node(id);
    if (const auto& fallback = placed.nodes[id].fallback)
      lines.insert(node.op.type + ": " + std::string(code(fallback->reason)));
    if (placement::is_memcpy(node.op))
      lines.insert(node.op.type + " " + placement::copied_tensor(node));
  }
  return lines;
}

Lines placement_of(const std::string& graph_text, int opset = 18) {
  return lines_of(runtime::place(model_of(graph_text, opset), Level::None));
}

placement::Placement place_to_read(const graph::Model& model, Level level = Level::All) {
  return runtime::place(model, level, Release::nearest(), runtime::Purpose::Read);
}

std::string reason_of_first_node(const std::string& graph_text, int opset = 18) {
  const placement::Placement placed = runtime::place(model_of(graph_text, opset), Level::None);
  return placed.nodes.at(0).fallback.value_or(placement::Fallback{}).detail;
}

TEST_CASE("an operator with no kernel falls back between two copies") {
  CHECK(placement_of("g (float[4] x) => (y) { a = Neg(x) b = Atan(a) y = Neg(b) }") ==
        Lines{"Atan: no-kernel", "MemcpyToHost a", "MemcpyFromHost b"});
}

TEST_CASE(
    "a kernel for an older revision does not serve a newer one, and the reason lists the opsets") {
  const std::string elu = "g (float[4] x) => (y) { y = Elu(x) }";
  CHECK(placement_of(elu, 21).empty());
  CHECK(reason_of_first_node(elu, 22) ==
        "no CUDA kernel for Elu as opset 22 defines it; opsets 7 to 21 have one");
}

TEST_CASE("a missing type is named beside those that exist") {
  CHECK(
      reason_of_first_node("g (int64[4] x) => (y) <int64[2] pads = {1, 1}> { y = Pad(x, pads) }") ==
      "no CUDA kernel for Pad on int64; its kernels take bool, double, float and float16");
}

TEST_CASE("the provider refuses some attributes despite having a kernel") {
  const auto with_pads = [](const std::string& pads) {
    return placement_of(
        "g (float[1, 1, 4] x, float[1, 1, 3] w) => (y) { y = ConvTranspose<pads = " + pads +
        ">(x, w) }");
  };
  CHECK(with_pads("[1, 1]").empty());
  CHECK(with_pads("[0, 1]") == Lines{"ConvTranspose: refused-attribute"});
  CHECK(placement_of("g (float[4] x) => (y) { y = ArgMax<select_last_index = 1>(x) }") ==
        Lines{"ArgMax: refused-attribute"});
}

TEST_CASE("shape arithmetic stays on the CPU and needs no copy") {
  CHECK(placement_of(R"(g (float[N, 4] x) => (y) <int64[1] first = {0}, int64[1] rest = {-1}> {
    shape = Shape(x) rows = Gather(shape, first) target = Concat<axis = 0>(rows, rest) y = Reshape(x, target)
  })") == Lines{"Concat: shape-arithmetic", "Gather: shape-arithmetic"});
}

TEST_CASE("a shape that feeds GPU arithmetic is uploaded") {
  CHECK(placement_of("g (float[N] x) => (y) { a = Neg(x) shape = Shape(a) n = Cast<to = 1>(shape) "
                     "y = Div(a, n) }") == Lines{"Cast: shape-arithmetic", "MemcpyFromHost n"});
}

TEST_CASE("a shape from outside a function op starts no shape arithmetic in its body") {
  CHECK(placement_of("g (float[N] x) => (y) { shape = Shape(x) y = CastLike(shape, x) }") ==
        Lines{"MemcpyFromHost shape"});
}

TEST_CASE("a float16 node on the CPU is wrapped in casts") {
  const Lines lines = placement_of("g (float16[4] x) => (y) { a = Neg(x) b = Atan(a) y = Neg(b) }");
  CHECK(lines.count("Cast: inserted-cast") == 2);
  CHECK(lines.count("Atan: no-kernel") == 1);
}

TEST_CASE("a fused node lists the nodes that it came from") {
  const report::Report report = profile(
      model_of("g (float[4] x) => (y) { gate = Sigmoid(x) silu = Mul(x, gate) y = Neg(silu) }"));
  REQUIRE(report.nodes.size() == 2);
  CHECK(report.nodes[0].op_type == "QuickGelu");
  CHECK(report.nodes[0].origins == std::vector<std::string>{"gate", "silu"});
  CHECK(report.nodes[1].origins.empty());
}

TEST_CASE("branches may reuse names, and each node keeps its own device") {
  const report::Report report = profile(model_of(R"(g (bool c, float[4] x) => (y) {
    y = If<then_branch = a () => (float[4] r) { r = Atan(x) }, else_branch = b () => (float[4] r) { r = Neg(x) }>(c)
  })"));
  REQUIRE(report.nodes.size() == 3);
  for (const report::Node& node : report.nodes) {
    CHECK(node.name == (node.op_type == "If" ? "y" : "r"));
    CHECK(node.fallback.has_value() == (node.op_type == "Atan"));
    CHECK(node.calls == (node.op_type == "Neg" ? 0 : 1));
  }
}

TEST_CASE("local functions are inlined, placed and run") {
  const report::Report report =
      profile(model_of(R"(g (float[4] x) => (float[4] y) { y = local.Wave(x) }
    <domain: "local", opset_import: ["": 18]> Wave (a) => (c) { b = Sin(a) c = Atan(b) })"));
  REQUIRE(report.nodes.size() == 2);
  CHECK(!report.nodes[0].fallback);
  CHECK(report.nodes[1].fallback);
  CHECK(report.nodes[1].calls == 1);
}

TEST_CASE("a function of another opset is inlined at the model's, or refused if it is broken") {
  const auto inlined = [](const std::string& results) {
    return model_of(R"(g (float[4] x) => (float[4] y) { y = local.Wave(x) }
      <domain: "local", opset_import: ["": 15]> Wave (a) => )" +
                    results + " { c = Atan(b) b = Sin(a) }")
        .with_functions_inlined();
  };
  CHECK(inlined("(c)").graph().nodes().size() == 2);
  CHECK_THROWS_AS(inlined("(c, c)"), InputError);
}

TEST_CASE("a model that ONNX Runtime refuses is bad input") {
  CHECK_THROWS_WITH_AS(placement_of("g (float[4] x, int64[4] n) => (y) { y = Add(x, n) }"),
                       doctest::Contains("Add"), InputError);
}

TEST_CASE("a node that no provider can run is named, with what CUDA lacks") {
  CHECK_THROWS_WITH_AS(
      placement_of("g (double[4] x) => (y) { a = Neg(x) y = Atanh(a) }"),
      doctest::Contains("no provider can run Atanh node 'y': no CUDA kernel for Atanh"),
      InputError);
}

TEST_CASE("the argument whose type has no kernel is named, with the opsets that would do") {
  const auto obstacle = [](const TypedOperation& op) {
    return find_obstacle(op, Release::nearest()).value().detail;
  };
  CHECK(
      obstacle({{"", "OneHot", 18}, {DType::Int64, DType::Float, DType::Int64}, {DType::Int64}}) ==
      "no CUDA kernel for OneHot on int64 with float as input 1; its kernels take int64 there");
  CHECK(obstacle({{"", "Add", 13}, {DType::Int8, DType::Int8}, {DType::Int8}})
            .ends_with("opsets 14 to 26 have one"));
}

TEST_CASE("kernels tell sequences and optionals from tensors") {
  const auto identity_of = [](const std::string& type) {
    return placement_of("g (" + type + " x) => (" + type + " y) { y = Identity(x) }");
  };
  CHECK(identity_of("seq(float[4])").empty());
  CHECK(identity_of("seq(string[4])") == Lines{"Identity: no-kernel-for-type"});
  CHECK(identity_of("optional(float[4])") == Lines{"Identity: no-kernel-for-type"});
}

TEST_CASE("a custom operator runs on the CPU between copies, with types that suit its readers") {
  const placement::Placement placed = runtime::place(graph::Model::parse(R"(
    <ir_version: 8, opset_import: ["": 18, "acme": 1]> g (float[4] x) => (float[4] y) {
      a = Neg(x) b, order = acme.Sort(a) c = acme.Sort(b, order) y = Gather(c, order)
    })"),
                                                     Level::All);
  CHECK(lines_of(placed) == Lines{"Sort: custom-op", "Sort: custom-op", "MemcpyToHost a",
                                  "MemcpyFromHost c", "MemcpyFromHost order"});
  CHECK(placed.unknown_operators() == std::vector<std::string>{"acme.Sort"});
  REQUIRE(placed.notes.size() == 1);
  CHECK(contains(placed.notes[0].text, "float for 'b', float for 'c' and int64 for 'order'"));
}

TEST_CASE("a version gives its own tables or the nearest") {
  CHECK(Release::nearest().name() == "1.30");
  CHECK(Release::nearest("1.22.1").name() == "1.22");
  CHECK(Release::nearest("1.23.0.dev20250801").name() == "1.23");
  CHECK(Release::nearest("1.4").name() == Release::names().front());
  CHECK(Release::nearest("2.0").name() == Release::names().back());
  for (const char* text : {"", "latest", "22", "1.x", "1.22 ", "1.99999999999"})
    CHECK_THROWS_AS(Release::nearest(text), InputError);
  for (const std::string& name : Release::names()) {
    CHECK(!Release::nearest(name).cuda_kernels("", "Conv").empty());
    CHECK(!Release::nearest(name).cpu_kernels("ai.onnx.ml", "ZipMap").empty());
  }
}

TEST_CASE("an older release has fewer kernels, and may refuse the opset") {
  const auto on_old = [](int opset) {
    return runtime::place(
        model_of("g (float[4] x, int64[2] s) => (y) { y = Reshape(x, s) }", opset), Level::None,
        Release::nearest("1.22"));
  };
  CHECK(lines_of(on_old(20)).empty());
  CHECK(lines_of(on_old(21)) == Lines{"Reshape: no-kernel-for-opset"});
  CHECK(on_old(22).notes.empty());
  CHECK(contains(on_old(23).notes.at(0).text,
                 "1.22 would refuse to load this model, for its opset 23"));
}

TEST_CASE("a constant that would fold to a gigabyte is left as its node, with a note") {
  const placement::Placement placed = place_to_read(model_of(R"(
    g (int64[1] row) => (y) <int64[2] s = {16384, 16384}, float[1] one = {1}> { big = Expand(one, s) y = Gather(big, row) })"));
  CHECK(placed.nodes.size() == 2);
  CHECK(contains(placed.notes.at(0).text, "Expand 'big' (1.07 GB)"));
}

TEST_CASE("a very large graph has its constants folded and its copies derived") {
  const size_t links = runtime::kMostNodesToPlaceInFull;
  std::string text =
      "g (float16[N] t0, bool c) => (y) <float[1] k = {1}> { j = Atan(k) folded = Cast<to = "
      "10>(j) ";
  for (size_t i = 0; i < links; ++i) text += fmt::format("t{} = Sin(t{}) ", i + 1, i);
  text += fmt::format(
      "a = Add(t{}, folded) b = Atan(a) y = If<then_branch = p () => (r) {{ r = Mul(a, b) }}, "
      "else_branch = q () => (r) {{ s = Shape(a) n = Cast<to = 10>(s) r = Mul(a, n) }}>(c) }}",
      links);
  const placement::Placement placed = place_to_read(model_of(text), Level::Basic);
  CHECK(lines_of(placed).count("Atan: no-kernel") == 1);
  CHECK(lines_of(placed).count("Cast: inserted-cast") >= 2);
  CHECK(lines_of(placed).count("MemcpyToHost a") == 1);
  CHECK(lines_of(placed).count("MemcpyFromHost n") == 1);
  CHECK(placed.nodes.front().builtin_kernel);
  CHECK(contains(placed.notes.at(0).text, "before its Reshape fusions"));
}

TEST_CASE("a very wide graph is placed without the optimizers, and says so") {
  std::string inputs;
  std::string joined;
  for (size_t i = 0; i < runtime::kMostWidthToOptimize; ++i) {
    inputs += fmt::format("float[N] x{}, ", i);
    joined += fmt::format("x{}, ", i);
  }
  const std::string text = fmt::format(
      "g ({} float[N] last) => (y) {{ c = Concat<axis = 0>({} last) n = Neg(c) a = Atan(n) "
      "y = Neg(a) }}",
      inputs, joined);
  const placement::Placement placed = place_to_read(model_of(text), Level::Basic);
  CHECK(lines_of(placed).count("Atan: no-kernel") == 1);
  CHECK(lines_of(placed).count("MemcpyToHost n") == 1);
  CHECK(lines_of(placed).count("MemcpyFromHost a") == 1);
  CHECK(contains(placed.notes.at(0).text, "2502 tensors side by side"));
}

}  // namespace
}  // namespace ortdiag::testing
