#include "ortdiag/passes/pass.hpp"

namespace ortdiag::passes {

const OptIn* find_opt_in(std::string_view flag) {
  for (const Pass* pass : kAllPasses) {
    if (pass->opt_in.flag == flag) return &pass->opt_in;
  }
  return nullptr;
}

PassSet default_passes() {
  PassSet passes;
  for (const Pass* pass : kAllPasses) {
    if (!pass->is_opt_in()) passes.insert(pass);
  }
  return passes;
}

}  // namespace ortdiag::passes
