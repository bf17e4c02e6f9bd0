#pragma once
#include <string>

#include "ortdiag/findings/catalogue.hpp"

namespace ortdiag::report {

std::string to_terminal(const findings::Explanation& explanation, bool colour);
// Every code, with its title.
std::string catalogue_to_terminal(bool colour);
// The body of docs/findings.md.
std::string catalogue_to_markdown();

}  // namespace ortdiag::report
