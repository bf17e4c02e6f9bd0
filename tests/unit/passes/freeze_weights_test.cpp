#include "run_pass.hpp"

namespace ortdiag::testing::freeze_weights_test {

TEST_CASE("freeze-weights: an initializer among the inputs becomes a constant") {
  CHECK(PassRun(passes::kFreezeWeights,
                "g (float[2] x, float[2] w = {1, 2}) => (y) { y = Mul(x, w) }")
            .gives("y = Mul(x, {1, 2})"));
  CHECK(PassRun(passes::kFreezeWeights, "g (float[2] x, float[2] w) => (y) { y = Mul(x, w) }")
            .changes_nothing());
}

}  // namespace ortdiag::testing::freeze_weights_test
