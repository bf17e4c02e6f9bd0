#include "commands.hpp"

namespace ortdiag::cli {

void add_explain_command(CLI::App& /*program*/, Action& /*action*/) {}

}  // namespace ortdiag::cli
