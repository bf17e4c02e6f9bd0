// How the JSON report spells two enumerations, in their order.
#pragma once
#include <array>

namespace ortdiag::report {

constexpr std::array kCheckStatuses{"match", "amplified-rounding", "mismatch"};
constexpr std::array kTracks{"host", "gpu", "copies"};

}  // namespace ortdiag::report
