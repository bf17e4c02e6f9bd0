#include <fmt/format.h>

#include "support/models.hpp"

namespace ortdiag::testing {
namespace {

using Lines = std::multiset<std::string>;

Lines copies_of(const std::string& graph_text, runtime::Io io = runtime::Io::Host) {
  jobs::ProfileOptions options = quick_options();
  options.io = io;
  Lines lines;
  for (const report::Copy& copy : profile(model_of(graph_text), options).copies) {
    lines.insert(fmt::format("{} {} {} {}x{}", report::name(copy.site.kind),
                             copy.site.tensor.value_or("?"), copy.site.to_device ? "up" : "down",
                             copy.site.count,
                             copy.site.bytes ? std::to_string(*copy.site.bytes) : "?"));
  }
  return lines;
}

constexpr const char* kIsland =
    "g (float[6] x) => (y) { a = Neg(x) b = Atan(a) y = Cast<to = 10>(b) }";

TEST_CASE("with no GPU, copies are still counted and sized") {
  CHECK(copies_of(kIsland) == Lines{"input x up 1x24", "internal a down 1x24", "internal b up 1x24",
                                    "output y down 1x12"});
}

TEST_CASE("binding removes the input and output copies, but not Memcpy nodes") {
  CHECK(copies_of(kIsland, runtime::Io::Device) ==
        Lines{"internal a down 1x24", "internal b up 1x24"});
}

TEST_CASE("what only the CPU reads or writes is not copied") {
  CHECK(copies_of("g (float[6] x) => (y) { y = Atan(x) }").empty());
}

TEST_CASE("copies in a loop count once for each iteration") {
  const Lines lines = copies_of(R"(g (float[6] x) => (y) <int64 iterations = {5}, bool go = {1}> {
    y = Loop<body = body (int64 i, bool c, float[6] h) => (bool again, float[6] out) {
      again = Identity(c) a = Neg(h) b = Atan(a) out = Neg(b)
    }>(iterations, go, x)
  })");
  CHECK(lines.contains("internal a down 5x24"));
  CHECK(lines.contains("internal b up 5x24"));
  CHECK(lines.contains("implicit again down 5x1"));
}

TEST_CASE("a Memcpy node in a branch that was not taken has no size") {
  CHECK(copies_of(R"(g (bool c, float[6] x) => (y) {
    y = If<then_branch = t () => (float[6] p) { p = Neg(x) }, else_branch = e () => (float[6] q) { a = Abs(x) q = Atan(a) }>(c)
  })")
            .contains("internal a down 0x?"));
}

TEST_CASE("sequences stay on the host, and the copies that this causes are not the user's") {
  CHECK(copies_of(R"(g (float[6] x) => (y) {
    a = Neg(x) list = SequenceConstruct(a, a) joined = ConcatFromSequence<axis = 0>(list) y = Neg(joined)
  })") == Lines{"input x up 1x24", "output y down 1x48"});
}

}  // namespace
}  // namespace ortdiag::testing
