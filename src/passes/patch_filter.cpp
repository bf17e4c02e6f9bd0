#include "patch_filter.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace ortdiag::passes {
namespace {

// For finding the harmful patches of one sweep, in nodes predicted.
constexpr size_t kSearchBudget = 500'000;
// A sweep with more patches than this is not searched in full: a sample stands for its equals.
constexpr size_t kMostPatchesToSearch = 100;
constexpr size_t kFewestPatchesToSample = 12;
constexpr size_t kSampleSize = 4;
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

using Patches = std::vector<const Patch*>;

class PatchFilter {
 public:
  PatchFilter(const Proposals& proposals, Goal goal, const State& before, const State& start)
      : goal_(goal),
        before_(before),
        start_(start),
        opset_(proposals.opset.value_or(before.context.opset())),
        tries_left_(proposals.opset ? 1 : 16 + kSearchBudget / (before.graph.nodes().size() + 1)) {}

  FilteredPatches filter(const Patches& all) && {
    takes_samples_ = all.size() > kMostPatchesToSearch;
    search(all);
    return std::move(result_);
  }

 private:
  const Options& options() const { return before_.context.options; }

  // With the patches that are accepted so far.
  std::unique_ptr<State> state_with(std::span<const Patch* const> patches) {
    --tries_left_;
    Patches tried = result_.accepted;
    tried.insert(tried.end(), patches.begin(), patches.end());
    return std::make_unique<State>(apply(before_.graph, tried, opset_), options());
  }

  std::optional<Harm> try_to_accept(std::span<const Patch* const> patches) {
    if (tries_left_ == 0) return Harm::Placement;
    std::unique_ptr<State> state = state_with(patches);
    if (const std::optional<Harm> harm = find_harm(*state, kEstimateNoise)) return harm;
    result_.accepted.insert(result_.accepted.end(), patches.begin(), patches.end());
    result_.after = std::move(state);
    return std::nullopt;
  }

  void reject(std::span<const Patch* const> patches, Harm harm) {
    for (const Patch* patch : patches) result_.rejected.emplace_back(patch, harm);
  }

  void search(std::span<const Patch* const> patches) {
    const std::optional<Harm> harm = try_to_accept(patches);
    if (!harm) return;
    if (patches.size() <= 1 || tries_left_ == 0) {
      reject(patches, *harm);
      return;
    }
    const Patches promising = drop_hopeless(patches);
    const std::span<const Patch* const> rest = promising;
    const size_t middle = rest.size() / 2;
    if (middle > 0) search(rest.first(middle));
    if (!rest.empty()) search(rest.subspan(middle));
  }

  // Empty if any patch of the sample is harmless by itself. It may not cost any time at all, since
  // what is noise in one patch adds up over its equals.
  std::optional<Harm> harm_of_sample(const Patches& alike) {
    std::optional<Harm> harm;
    for (size_t i = 0; i < kSampleSize && tries_left_ > 0; ++i) {
      const size_t index = i * (alike.size() - 1) / (kSampleSize - 1);
      harm = find_harm(*state_with({&alike[index], 1}), 0);
      if (!harm) break;
    }
    return harm;
  }

  // A graph of many equal layers has many equal patches. Where all are harmful, halving would
  // predict the whole graph twice for each.
  Patches drop_hopeless(std::span<const Patch* const> all) {
    const auto op_type = [&](const Patch* patch) -> const std::string& {
      return before_.graph.node(patch->anchor).op.type;
    };
    std::map<std::string, Patches> by_op_type;
    for (const Patch* patch : all) by_op_type[op_type(patch)].push_back(patch);
    std::set<std::string> hopeless;
    for (const auto& [type, alike] : by_op_type) {
      if (!takes_samples_ || alike.size() < kFewestPatchesToSample) continue;
      if (const std::optional<Harm> harm = harm_of_sample(alike)) {
        reject(alike, *harm);
        hopeless.insert(type);
      }
    }
    Patches promising(all.begin(), all.end());
    std::erase_if(promising, [&](const Patch* patch) { return hopeless.contains(op_type(patch)); });
    return promising;
  }

  std::optional<Harm> find_harm(const State& tried, double allowed_slowdown) const {
    const State& best = result_.after ? *result_.after : before_;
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
        std::min(so_far->microseconds, first->microseconds) * (1 + allowed_slowdown);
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
  bool takes_samples_ = false;
  FilteredPatches result_;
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
  return PatchFilter(proposals, goal, before, start).filter(all);
}

}  // namespace ortdiag::passes
