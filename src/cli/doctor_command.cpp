#include "commands.hpp"

namespace ortdiag::cli {

void add_doctor_command(CLI::App& /*program*/, Action& /*action*/) {}

}  // namespace ortdiag::cli
