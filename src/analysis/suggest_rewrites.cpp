#include "suggest_rewrites.hpp"

namespace ortdiag::analysis {

void suggest_rewrites(std::vector<findings::Finding>& /*findings*/, const graph::Model& /*model*/,
                      const placement::Release& /*release*/) {}

}  // namespace ortdiag::analysis
