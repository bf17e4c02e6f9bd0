// What is worked out without a run must be what a run shows, or be marked as unknown.
#include <fmt/ranges.h>

#include <algorithm>

#include "support/models.hpp"

namespace ortdiag::testing {
namespace {

using Names = std::vector<std::string>;

std::multiset<std::string> facts_of(const report::Report& report) {
  std::multiset<std::string> facts;
  for (const report::Copy& copy : report.copies) {
    facts.insert(fmt::format("{} {} {} {}x{}", report::name(copy.site.kind),
                             copy.node ? *copy.node : copy.site.tensor.value_or(""),
                             copy.site.to_device, copy.site.count, copy.site.total_bytes));
  }
  for (const report::Node& node : report.nodes) {
    facts.insert(fmt::format("{} {}x", node.name, node.calls));
    if (!node.fallback)
      facts.insert(fmt::format("{} {} FLOP {} B", node.name, node.work.flops, node.work.bytes));
  }
  return facts;
}

void check_against_a_run(const graph::Model& model,
                         const jobs::ProfileOptions& options = quick_options()) {
  const std::multiset<std::string> predicted = facts_of(diagnose(model, options));
  const std::multiset<std::string> seen = facts_of(profile(model, options));
  Names different;
  std::ranges::set_symmetric_difference(predicted, seen, std::back_inserter(different));
  CHECK(fmt::to_string(fmt::join(different, "; ")) == "");
}

const report::Copy& copy_of(const report::Report& report, const std::string& tensor) {
  const auto found = std::ranges::find_if(
      report.copies, [&](const auto& copy) { return copy.site.tensor == tensor; });
  REQUIRE(found != report.copies.end());
  return *found;
}

std::string loop_of(const std::string& iterations) {
  return "g (float[6] x) => (y) <int64 iterations = {" + iterations + R"(}, bool go = {1}> {
    y = Loop<body = body (int64 i, bool c, float[6] h) => (bool again, float[6] out) {
      again = Identity(c) a = Neg(h) b = Atan(a) out = Neg(b)
    }>(iterations, go, x)
  })";
}

TEST_CASE("diagnose gives the copies, calls and sizes that a run of each sample has") {
  for (const std::string name :
       {"cnn_view", "denoiser_unet", "reid_tf_style", "unet3d_groupnorm"}) {
    CAPTURE(name);
    check_against_a_run(sample_model(name),
                        name == "reid_tf_style" ? quick_options({{"batch", 3}}) : quick_options());
  }
}

TEST_CASE("diagnose follows values into and out of graphs as a run does") {
  for (
      const std::string& text : Names{
          loop_of("5"), loop_of("0"), "g (float[6] x) => (y) { y = Atan(x) }",
          "g (float[6] x) => (y, z, s) { y = Atan(x) z = Neg(x) s = Shape(z) }",
          "g (float[0] x, float[2] unused) => (y) { y = Neg(x) }",
          R"(g (float[3, 6] x) => (y) { y = Scan<num_scan_inputs = 1, body = b (float[6] r) => (float[6] o) { o = Atan(r) }>(x) })",
          R"(g (float[6] x) => (y) <bool c = {1}> { a = Neg(x)
              y = If<then_branch = t () => (float[6] p) { p = Atan(a) }, else_branch = e () => (float[6] q) { q = Abs(a) }>(c) })"}) {
    CAPTURE(text);
    jobs::ProfileOptions options = quick_options();
    options.level = placement::Level::None;
    check_against_a_run(model_of(text), options);
    options.io = runtime::Io::Device;
    check_against_a_run(model_of(text), options);
  }
}

TEST_CASE(
    "a copy names its ends, its cause, its loop and its symbolic shape, with or without a run") {
  const graph::Model model = model_of(
      "g (float16[N, 4] x) => (y) { a = Concat<axis = 0>(x, x) b = Atan(a) c = Neg(b) y = Add(c, "
      "b) }");
  for (const report::Report& report : {diagnose(model), profile(model)}) {
    CHECK(copy_of(report, "a").producer == "a");
    CHECK(copy_of(report, "a").root_cause == "b");
    CHECK(copy_of(report, "a").shape == Names{"2*N", "4"});
    CHECK(copy_of(report, "b").consumers == Names{"c", "y"});
    CHECK(copy_of(report, "b").root_cause == "b");
    REQUIRE(report.islands.size() == 1);
    CHECK(report.islands[0].nodes.size() == 3);
    CHECK(report.islands[0].copies.size() == 2);
    CHECK(report.islands[0].edges.size() == 5);
  }
  CHECK(copy_of(diagnose(model_of(loop_of("5"))), "a").loop == "y");
}

TEST_CASE("a branch may upload a tensor that the graph around it downloads") {
  const graph::Model model = model_of(R"(g (float[4] x, bool c) => (y, z) { a = Neg(x) z = Atan(a)
    y = If<then_branch = p () => (float[4] r) { u = Atan(a) r = Add(a, u) }, else_branch = q () => (float[4] r) { r = Abs(x) }>(c) })");
  for (const report::Report& report : {diagnose(model, quick_options()), profile(model)}) {
    int copies = 0;
    for (const report::Copy& copy : report.copies) {
      if (copy.site.tensor != "a" || copy.site.kind != timeline::CopyKind::Internal) continue;
      ++copies;
      CHECK(copy.producer == "a");
    }
    CHECK(copies == 2);
  }
}

TEST_CASE("a loop of any length, and an input of any size, take no memory") {
  CHECK(copy_of(diagnose(model_of(loop_of("500000000"))), "a").site.count == 500'000'000);
  CHECK(!copy_of(diagnose(model_of(loop_of("9223372036854775807"))), "a").is_count_known);
  const report::Report report = diagnose(model_of("g (float[N] x) => (y) { y = Neg(x) }"),
                                         quick_options({{"N", 1'000'000'000'000}}));
  CHECK(copy_of(report, "x").site.bytes == 4'000'000'000'000U);
  CHECK(!report.timing);
}

TEST_CASE("what the data decides is unknown, and a note says where it starts") {
  const report::Report report = diagnose(
      model_of("g (float[9] x) => (y) { at = NonZero(x) f = Cast<to = 1>(at) y = Atan(f) }"));
  CHECK(!copy_of(report, "f").site.bytes);
  CHECK(!node_named(report, "y").is_work_known);
  CHECK(!node_named(report, "y").time.estimated);
  CHECK(contains(report.notes.back().text, "From NonZero 'at' on"));
  CHECK(std::ranges::count(report.copies, "at", &report::Copy::node) == 1);
  CHECK(!contains(report.verdict, "costs only"));
}

}  // namespace
}  // namespace ortdiag::testing
