#include <fmt/format.h>

#include "run_pass.hpp"

namespace ortdiag::testing::embeddings_test {

std::string embedded(const char* batch, const char* positions) {
  return fmt::format(R"(g (int64[{}, 3] ids) => (y)
    <float[3, 2] words = {{1, 2, 4, 3, 5, 7}}, float[3, 2] places = {{0, 2, 0, 3, 1, 1}}, float[2] w = {{1, 2}}, int64[1, 3] order = {{{}}}> {{
    a = Gather(words, ids)  b = Gather(places, order)  sum = Add(a, b)  y = LayerNormalization(sum, w, w) }})",
                     batch, positions);
}

TEST_CASE("embeddings: positions that count from 0 are the operator's own") {
  CHECK(PassRun(passes::kEmbeddings, embedded("2", "0, 1, 2")).types() ==
        "Cast EmbedLayerNormalization");
  CHECK(PassRun(passes::kEmbeddings, embedded("2", "2, 1, 0")).changes_nothing());
}

TEST_CASE("embeddings: it needs samples, and ids that are not negative") {
  CHECK(PassRun(passes::kEmbeddings, embedded("N", "0, 1, 2")).declines("may be empty"));
  CHECK(PassRun(passes::kEmbeddings, embedded("2", "0, 1, 2"), {.may_assume = false})
            .declines("no negative index"));
}

}  // namespace ortdiag::testing::embeddings_test
