#pragma once
#include "ortdiag/jobs/profile.hpp"
#include "ortdiag/placement/derive.hpp"
#include "services.hpp"

namespace ortdiag::jobs {

// The same error with the next step: a newer release, a rewrite that a dry run shows to help, or
// another export.
InputError with_remedy(const placement::NoProviderError& error, const graph::Model& model,
                       const ProfileOptions& options);

}  // namespace ortdiag::jobs
