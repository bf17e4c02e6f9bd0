#include "patch_filter.hpp"

#include <algorithm>

namespace ortdiag::passes {
namespace {

// For finding the harmful patches of one sweep, in nodes predicted.
constexpr size_t kSearchBudget = 500'000;
// Peak memory may double, or grow by this much.
constexpr double kNegligibleBytes = 64 << 20;

// Real inputs may be this much larger than the defaults.
constexpr double kLikelyGrowth = 1000;

bool doubles(double bytes_before, double bytes_after) {
  return bytes_after > bytes_before + std::max(bytes_before, kNegligibleBytes);
}

auto placement_rank(const State& state) {
  return std::tuple(state.placed.copies.size(), state.costly_cpu_nodes,
                    state.placed.cpu_nodes.size());
}

// With no estimate, as in a test of the pass, it counts as faster.
bool saves_time(const State& tried, const State& best) {
  const std::optional<Cost>& cost = tried.cost();
  const std::optional<Cost>& so_far = best.cost();
  if (!tried.context.options.services.estimate) return true;
  if (!cost || !so_far || (so_far->is_whole && !cost->is_whole)) return false;
  return cost->microseconds < so_far->microseconds * (1 - kEstimateNoise) &&
         !doubles(so_far->peak_bytes, cost->peak_bytes);
}

class PatchFilter {
 public:
  PatchFilter(const Proposals& proposals, Goal goal, const State& before, const State& start)
      : goal_(goal),
        before_(before),
        start_(start),
        opset_(proposals.opset.value_or(before.context.opset())),
        tries_left_(proposals.opset ? 1 : 16 + kSearchBudget / (before.graph.nodes().size() + 1)) {}

  void filter_patches(std::span<const Patch* const> patches) {
    Harm harm = Harm::Placement;
    if (tries_left_ > 0) {
      --tries_left_;
      std::vector<const Patch*> tried = result.accepted;
      tried.insert(tried.end(), patches.begin(), patches.end());
      auto state = std::make_unique<State>(apply(before_.graph, tried, opset_), options());
      const std::optional<Harm> found = find_harm(*state);
      if (!found) {
        result.accepted = std::move(tried);
        result.after = std::move(state);
        return;
      }
      harm = *found;
    }
    if (patches.size() <= 1 || tries_left_ == 0) {
      for (const Patch* patch : patches) result.rejected.emplace_back(patch, harm);
      return;
    }
    filter_patches(patches.first(patches.size() / 2));
    filter_patches(patches.subspan(patches.size() / 2));
  }

  FilteredPatches result;

 private:
  const Options& options() const { return before_.context.options; }

  std::optional<Harm> find_harm(const State& tried) const {
    const State& best = result.after ? *result.after : before_;
    if (tried.placed.copies.size() > best.placed.copies.size()) return Harm::Placement;
    if (tried.costly_cpu_nodes > best.costly_cpu_nodes) return Harm::Placement;
    if (tried.stale_shape_risks > best.stale_shape_risks) return Harm::StaleShape;
    if (goal_ == Goal::SaveTime)
      return saves_time(tried, best) ? std::nullopt : std::optional(Harm::NoGain);
    if (goal_ != Goal::RemoveFallbacks) return std::nullopt;

    if (placement_rank(tried) >= placement_rank(best)) return Harm::Placement;
    const std::optional<Cost>& cost = tried.cost();
    const std::optional<Cost>& so_far = best.cost();
    const std::optional<Cost>& first = start_.cost();
    if (!cost || !so_far || !first) return std::nullopt;
    if (doubles(first->peak_bytes, cost->peak_bytes)) return Harm::Memory;
    const double allowed =
        std::min(so_far->microseconds, first->microseconds) * (1 + kEstimateNoise);
    if (cost->microseconds > std::max(allowed, so_far->microseconds) && !options().for_cuda_graph)
      return Harm::Time;
    if (doubles(first->growing_bytes * kLikelyGrowth, cost->growing_bytes * kLikelyGrowth))
      return Harm::MemoryAtLargeSizes;
    return std::nullopt;
  }

  Goal goal_;
  const State& before_;
  const State& start_;
  int opset_;
  size_t tries_left_;
};

}  // namespace

const char* harm_in_words(Harm harm) {
  switch (harm) {
    case Harm::Placement: return "the change would add a copy or a CPU node, or remove none";
    case Harm::StaleShape:
      return "the change would depend on an output's declared shape, which may not be true";
    case Harm::Time:
      return "at these sizes its kernels would take longer than what they replace (estimated); "
             "give your sizes with --dim, or --for-cuda-graph if you capture one";
    case Harm::NoGain: return "at these sizes it would not be faster (estimated)";
    case Harm::Memory: return "the change would more than double the peak memory (estimated)";
    case Harm::MemoryAtLargeSizes:
      return "at large sizes the change would more than double the peak memory (estimated); give "
             "your sizes with --dim";
  }
  return "";
}

FilteredPatches filter_patches(const Proposals& proposals, Goal goal, const State& before,
                               const State& start) {
  std::vector<const Patch*> all;
  for (const Patch& patch : proposals.patches) all.push_back(&patch);
  if (proposals.is_required)
    return {all,
            {},
            std::make_unique<State>(apply(before.graph, all, proposals.opset.value()),
                                    before.context.options)};
  PatchFilter filter(proposals, goal, before, start);
  filter.filter_patches(all);
  return std::move(filter.result);
}

}  // namespace ortdiag::passes
