#include "ortdiag/changes/change.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ortdiag::changes {

double Change::tolerance() const {
  double largest = 0;
  for (const std::string& flag : rewrite_flags) {
    if (const passes::OptIn* opt_in = passes::find_opt_in(flag))
      largest = std::max(largest, opt_in->tolerance);
  }
  return largest;
}

std::set<std::string> Change::parts() const {
  std::set<std::string> names;
  if (rewrites) names.insert("rewrite");
  for (const std::string& flag : rewrite_flags)
    names.insert(flag.substr(flag.find_first_not_of('-')));
  if (!release.empty()) names.insert("newer-release");
  if (binds) names.insert("io-binding");
  for (const auto& [key, value] : provider_options)
    names.insert(key == kCudaGraphOption ? "cuda-graph" : fmt::format("{}={}", key, value));
  return names;
}

Change Change::with(const Change& step) const {
  Change both = *this;
  if (step.rewrites) {
    both.rewrites = true;
    both.rewrite_flags = step.rewrite_flags;
  }
  both.binds = binds || step.binds;
  both.provider_options.insert(step.provider_options.begin(), step.provider_options.end());
  return both;
}

passes::Options passes_for(const std::vector<std::string>& rewrite_flags) {
  const auto has = [&](std::string_view flag) {
    return std::ranges::count(rewrite_flags, flag) > 0;
  };
  passes::Options options{.for_cuda_graph = has(kForCudaGraphFlag)};
  for (const passes::Pass* pass : passes::kAllPasses) {
    if (!pass->is_opt_in() || has(pass->opt_in.flag)) options.passes.insert(pass);
  }
  if (has(passes::kFuseFlag.flag)) options.group_norm = passes::GroupNormForm::Contrib;
  return options;
}

}  // namespace ortdiag::changes
