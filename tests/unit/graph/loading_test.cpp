#include <fmt/ranges.h>

#include <algorithm>
#include <random>
#include <set>

#include "ortdiag/core/error.hpp"
#include "support/models.hpp"

namespace ortdiag::testing {
namespace {

std::string order_of(const graph::Model& model) {
  std::string names;
  for (const graph::Node& node : model.graph().nodes())
    names += (names.empty() ? "" : " ") + node.name;
  return names;
}

void refuses(const std::string& graph_text, const char* cause, int opset = 18) {
  CHECK_THROWS_WITH_AS(model_of(graph_text, opset), doctest::Contains(cause), InputError);
}

std::string function(const std::string& name, const std::string& body) {
  return fmt::format(
      R"( <domain: "local", opset_import: ["": 18, "local": 1]> {}(a) => (b) {{ {} }})", name,
      body);
}

std::string nested_ifs(int depth) {
  std::string body = "y0 = Neg(x)";
  for (int i = 0; i < depth; ++i) {
    body = fmt::format(
        "y{} = If(c) <then_branch = t () => (y{}) {{ {} }}, else_branch = e () => (z) {{ z = "
        "Neg(x) }}>",
        i + 1, i, body);
  }
  return fmt::format("g (float x, bool c) => (y{}) {{ {} }}", depth, body);
}

TEST_CASE("only the nodes that come too late are moved") {
  CHECK(order_of(model_of("g (float x) => (y) { b = Neg(x) a = Neg(x) y = Add(a, b) }")) ==
        "b a y");
  CHECK(order_of(
            model_of("g (float x) => (y) { p = Neg(x) y = Neg(late) q = Neg(x) late = Neg(x) }")) ==
        "p late y q");
}

TEST_CASE("what a subgraph captures comes before its node, and the subgraph is sorted too") {
  CHECK(order_of(model_of(R"(g (float x, bool c) => (y) {
    y = If(c) <then_branch = t () => (v) { v = Neg(u) u = Neg(read) }, else_branch = e () => (handed_on) {}>
    read = Neg(x) handed_on = Neg(x)
  })")) == "read handed_on y u v");
}

TEST_CASE("a long chain is sorted from any order") {
  std::vector<std::string> lines;
  for (int i = 0; i < 20'000; ++i) lines.push_back(fmt::format("t{} = Neg(t{}) ", i + 1, i));
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::ranges::shuffle(lines, random);
  std::string text = "g (float t0) => (t20000) { ";
  for (const std::string& line : lines) text += line;
  const graph::Model model = model_of(text + "}");
  size_t next = 0;
  CHECK(std::ranges::all_of(model.graph().nodes(), [&](const graph::Node& node) {
    return node.input(0) == fmt::format("t{}", next++);
  }));
}

TEST_CASE("wiring that makes no graph is refused, in subgraphs and functions too") {
  const auto branch = [](const char* body) {
    return fmt::format(
        "g (float x, bool c) => (y) {{ y = If(c) <then_branch = t () => (v) {{ {} }}, else_branch "
        "= e () => (w) {{ w = Neg(x) }}> }}",
        body);
  };
  refuses("g (float x) => (y) { a = Add(x, b) b = Neg(a) y = Neg(b) }",
          "cycle, through Add node 'a' and Neg node 'b'");
  refuses("g (float x) => (y) { y = Add(x, y) }", "cycle");
  refuses(branch("v = Neg(y)"), "cycle");
  refuses(branch("v = Neg(w)"), "nothing makes tensor 'w', which Neg node 'v' reads");
  refuses(branch("v = Neg(x) v = Abs(x)"),
          "'v' is made twice, by Neg node 'v' and by Abs node 'v'");
  refuses("g (float x) => (y) { z = Neg(x) }",
          "nothing makes tensor 'y', which is listed as an output");
  refuses("g (float x) => (x) { x = Neg(x) }", "made twice, by an input");
  refuses("g (float x) => (y) { y = local.F(x) }" + function("F", "b = Neg(x)"),
          "nothing makes tensor 'x'");
}

TEST_CASE("a node must have the arguments that its operator takes") {
  refuses("g (float x) => (y) { y = Add(x) }",
          "Add node 'y' has 1 input, and that operator takes at least 2");
  refuses("g (float x) => (y) { y, z = Neg(x) }",
          "has 2 outputs, and that operator takes at most 1");
  refuses(R"(g (float x) => (y) { y = Reshape(x, "") })", "lacks its input shape");
}

TEST_CASE("a tensor must hold what its shape says, wherever it is") {
  refuses("g () => (w) <float[3] w = {1, 2}> {}",
          "tensor 'w' holds 2 values, and its shape 3 needs 3");
  refuses("g () => (y) { y = Constant<value = int64[1] {1, 2}>() }",
          "the tensor in Constant node 'y' holds 2 values");
  refuses("g (float x) => (y) { y = local.F(x) }" +
              function("F", "b = Constant<value = float[-1] {1}>()"),
          "negative");
  refuses("g () => (w) <float[0, 4294967296, 4294967296] w = {}> {}", "overflows");
}

TEST_CASE("a model past the limits is refused, and one at them is not") {
  refuses("g (float x) => (x) {}", "opset 999", 999);
  CHECK(model_of(nested_ifs(30)).graph().nodes().size() == 61);
  refuses(nested_ifs(31), "nest more than 30 deep");
  refuses("g (float x) => (y) {" + std::string(100'000, '{'), "nest more than 30 deep");
  refuses("g (float[" + fmt::format("{}", fmt::join(Shape(65, 1), ",")) + "] x) => (x) {}",
          "has rank 65");
}

TEST_CASE("functions may not recurse, nor expand past the limits") {
  const std::string main = "g (float x) => (y) { y = local.F0(x) }";
  refuses(main + function("F0", "b = local.F1(a)") + function("F1", "b = local.F0(a)"),
          "'F0' is recursive");
  std::string doubling = main;
  std::string chain = main;
  for (int i = 0; i < 40; ++i)
    doubling +=
        function(fmt::format("F{}", i), fmt::format("t = local.F{0}(a) b = local.F{0}(t)", i + 1));
  for (int i = 0; i < 101; ++i)
    chain += function(fmt::format("F{}", i), fmt::format("b = local.F{}(a)", i + 1));
  refuses(doubling, "more than 1000000 nodes");
  refuses(chain, "functions nest more than 100 deep");
}

TEST_CASE("names that repeat are told apart, and can be given back") {
  const graph::Model model = model_of(R"(g (float x, bool c) => (y) { [n] a = local.F(x)
    [n] y = If(c) <then_branch = t () => (v) { [n] v = Neg(a) }, else_branch = e () => (v) { [n] v = Abs(a) }>
  })" + function("F", "[n] b = Neg(a)"))
                                 .with_functions_inlined();
  std::set<std::string> names;
  for (const graph::Node& node : model.graph().nodes()) names.insert({node.name, node.output()});
  CHECK(names.size() == 8);
  CHECK(graph::user_name(model.graph().node(3).name) == "n");
  CHECK(graph::user_name(model.graph().node(3).output()) == "v");
}

}  // namespace
}  // namespace ortdiag::testing
