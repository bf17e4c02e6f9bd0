#include <fmt/format.h>

#include "run_pass.hpp"

namespace ortdiag::testing::slice_assignment_test {

std::string assignment(const char* rows, const char* attributes = "") {
  return fmt::format(R"(g (float[5, W] x, float[2, W] u) => (y) <int64[2, 1] rows = {{{}}}> {{
    y = ScatterND{}(x, rows, u) }})",
                     rows, attributes);
}

TEST_CASE("slice-assignment: neighbouring rows are joined in") {
  CHECK(PassRun(passes::kSliceAssignment, assignment("1, 2")).types() == "Slice Slice Concat");
  CHECK(PassRun(passes::kSliceAssignment, assignment("3, 4"))
            .gives("t1 = Slice(x, {0}, {3}, {0})  y = Concat<axis = 0>(t1, u)"));
}

TEST_CASE("slice-assignment: a stride, a count from the end and a reduction stay") {
  CHECK(PassRun(passes::kSliceAssignment, assignment("1, 3")).changes_nothing());
  CHECK(PassRun(passes::kSliceAssignment, assignment("-1, 0")).changes_nothing());
  CHECK(PassRun(passes::kSliceAssignment, assignment("1, 2", R"(<reduction = "add">)"))
            .changes_nothing());
}

}  // namespace ortdiag::testing::slice_assignment_test
