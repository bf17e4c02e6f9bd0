#include <algorithm>
#include <functional>

#include "ortdiag/changes/change.hpp"

namespace ortdiag::changes {
namespace {

std::vector<Ranked> all_combinations(const std::vector<Variant>& variants) {
  std::vector<Ranked> all;
  for (const Variant& variant : variants) {
    const auto add = [&](std::optional<double> time, bool binds, bool replays) {
      if (!time) return;
      Change change = variant.change;
      change.binds = binds;
      if (replays) change.provider_options[kCudaGraphOption] = "1";
      all.push_back({change, *time, variant.costs.binding_code});
    };
    add(variant.costs.plain, false, false);
    add(variant.costs.bound, true, false);
    add(variant.costs.replayed, false, true);
    add(variant.costs.bound_and_replayed, true, true);
  }
  return all;
}

bool is_part_of(const Change& smaller, const Change& larger) {
  return smaller != larger && std::ranges::includes(larger.parts(), smaller.parts());
}

// Those that are clearly faster than any worthwhile part of them, or than no change.
std::vector<Ranked> keep_worthwhile(std::vector<Ranked> all) {
  std::ranges::stable_sort(all, {}, [](const Ranked& each) { return each.change.parts().size(); });
  std::vector<Ranked> kept;
  for (const Ranked& candidate : all) {
    const auto does_as_well = [&](const Ranked& other) {
      return is_part_of(other.change, candidate.change) &&
             candidate.microseconds > (1 - kLeastGain) * other.microseconds;
    };
    if (std::ranges::none_of(kept, does_as_well)) kept.push_back(candidate);
  }
  std::erase_if(kept, [](const Ranked& each) { return each.change == Change(); });
  return kept;
}

// A flag of `rewrite` comes with the default rewrite, and counts as one change.
bool is_single(const Change& change) {
  return change.parts().size() <= (change.rewrite_flags.empty() ? 1 : 2);
}

}  // namespace

std::vector<Ranked> rank(const std::vector<Variant>& variants) {
  std::vector<Ranked> worthwhile = keep_worthwhile(all_combinations(variants));
  std::ranges::stable_sort(worthwhile, {}, &Ranked::microseconds);
  // The best of all, and the best for a user who cannot change the results, or the program.
  using Condition = bool (*)(const Change&);
  std::vector<Condition> unmet{[](const Change&) { return true; },
                               [](const Change& change) { return change.tolerance() == 0; },
                               [](const Change& change) { return !change.needs_code(); }};
  std::vector<Ranked> listed;
  for (const Ranked& each : worthwhile) {
    const size_t newly_met =
        std::erase_if(unmet, [&](Condition holds) { return holds(each.change); });
    if (newly_met > 0 || is_single(each.change)) listed.push_back(each);
  }
  return listed;
}

}  // namespace ortdiag::changes
