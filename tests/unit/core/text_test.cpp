#include "ortdiag/core/text.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "ortdiag/core/difference.hpp"

namespace ortdiag {
namespace {

TEST_CASE("figures have three significant digits, and round up into the next unit") {
  CHECK(format_time(12.34) == "12.3 us");
  CHECK(format_time(999.7) == "1.00 ms");
  CHECK(format_time(41e6) == "41.0 s");
  CHECK(format_bytes(24) == "24 B");
  CHECK(format_bytes(4816896) == "4.82 MB");
  CHECK(format_share(1, 1000) == "<1%");
  CHECK(format_share(0, 0) == "0%");
}

TEST_CASE("a name cannot steer a terminal") {
  CHECK(printable("\x1b[31mred\n") == "\\x1b[31mred\\n");
  CHECK(printable("\xff\xc2\x9b") == "\\xff\\x9b");
  CHECK(printable("层/\"a\"\\b") == "层/\"a\"\\b");
}

TEST_CASE("a NaN on one side only is an infinite error") {
  const auto error = [](double actual, double expected) {
    return relative_error({DType::Double, {}, &actual}, {DType::Double, {}, &expected});
  };
  CHECK(error(1.5, 2) == 0.25);
  CHECK(error(NAN, NAN) == 0);
  CHECK(std::isinf(error(NAN, 1)));
  CHECK(std::isinf(error(1, INFINITY)));
}

}  // namespace
}  // namespace ortdiag
