#pragma once
#include "ortdiag/findings/findings.hpp"

namespace ortdiag::analysis {

// Fills in Finding::passes, and puts the command at the front of each remedy that a pass can serve.
void suggest_rewrites(std::vector<findings::Finding>& findings, const graph::Model& model,
                      const placement::Release& release);

}  // namespace ortdiag::analysis
