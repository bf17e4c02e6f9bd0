#include <fmt/ranges.h>

#include "ortdiag/changes/change.hpp"
#include "support/models.hpp"

namespace ortdiag::testing {
namespace {

using Titles = std::vector<std::string>;

Titles ranked(const std::vector<changes::Variant>& variants) {
  Titles titles;
  for (const changes::Ranked& each : changes::rank(variants))
    titles.push_back(fmt::to_string(fmt::join(each.change.parts(), " ")));
  return titles;
}

TEST_CASE("a gain under 5% is left out, alone and from a combination") {
  CHECK(ranked({{{}, {100, 96}}, {{true}, {97, 96}}}).empty());
  CHECK(ranked({{{}, {100, 99}}, {{true}, {50, 49}}, {{true, {"--fuse"}}, {48, 48}}}) ==
        Titles{"rewrite"});
}

TEST_CASE("two small gains are offered together if they make 5%") {
  CHECK(ranked({{{}, {100, 96}}, {{true}, {96, 92}}}) == Titles{"io-binding rewrite"});
}

TEST_CASE(
    "beside the best combination stand the best that keeps results, and the best without code") {
  const std::vector<changes::Variant> variants{{{}, {100, 100, 80, 80}},
                                               {{true, {"--fuse"}}, {70, 70, 50, 50}},
                                               {{true, {"--fp16"}}, {60, 60, 45, 45}},
                                               {{true, {"--fuse", "--fp16"}}, {40, 40, 30, 30}}};
  CHECK(ranked(variants) == Titles{"cuda-graph fp16 fuse rewrite", "fp16 fuse rewrite",
                                   "cuda-graph fuse rewrite", "fp16 rewrite", "fuse rewrite",
                                   "cuda-graph"});
}

}  // namespace
}  // namespace ortdiag::testing
