#pragma once
#include "checks.hpp"

namespace ortdiag::findings {

// Whether the provider option prefer_nhwc is worth a try, for this model on this release.
bool channels_last_may_help(const Evidence& evidence);

}  // namespace ortdiag::findings
