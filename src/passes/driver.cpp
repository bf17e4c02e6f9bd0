// Runs the passes to a fixed point, and keeps the changes that meet each one's goal.
#include <algorithm>

#include "patch_filter.hpp"

namespace ortdiag::passes {
namespace {

// Each sweep shortens a chain of dependent changes by one link; real models need fewer than 50.
constexpr size_t kMostSweeps = 1000;
// Older opsets broadcast by other rules, and ONNX Runtime does not promise to run them.
constexpr int kOldestOpset = 7;

class Driver {
 public:
  Driver(const graph::Graph& graph, const Options& options)
      : options_(options), start_(graph, options) {}

  Result run() && {
    const bool can_rewrite =
        start_.graph.opsets.contains("") && start_.context.opset() >= kOldestOpset;
    for (bool changed = can_rewrite; changed;) {
      result_.refusals.clear();
      changed = simplify() || remove_a_fallback() || forget_rejections();
    }
    if (can_rewrite) narrow();
    result_.placed_before = start_.placed;
    result_.placed = state().placed;
    result_.costly_cpu_nodes = state().costly_cpu_nodes;
    if (latest_) {
      result_.graph = std::move(latest_->own);
    } else {
      result_.graph = start_.graph;
    }
    return std::move(result_);
  }

 private:
  const State& state() const { return latest_ ? *latest_ : start_; }

  bool simplify() {
    bool changed = false;
    for (const Pass* pass : kAllPasses) {
      if (pass->goal == Goal::Simplify && sweep(*pass)) changed = true;
    }
    return changed;
  }

  bool remove_a_fallback() {
    return std::ranges::any_of(kAllPasses, [&](const Pass* pass) {
      return pass->goal != Goal::Simplify && pass->goal != Goal::Narrow && sweep(*pass);
    });
  }

  // The Casts between two narrowed nodes then cancel.
  void narrow() {
    for (const Pass* pass : kAllPasses) {
      if (pass->goal != Goal::Narrow || !sweep(*pass)) continue;
      const std::vector<Refusal> refusals = result_.refusals;
      while (simplify()) continue;
      result_.refusals = refusals;
    }
  }

  // A patch that was harmful once may be harmless after later changes.
  bool forget_rejections() {
    if (sweeps_ <= sweeps_at_first_rejection_) return false;
    rejected_.clear();
    sweeps_at_first_rejection_ = SIZE_MAX;
    return true;
  }

  void refuse(const Pass& pass, NodeId id, std::string why, bool is_for_time = false) {
    const std::string& node = state().graph.node(id).name;
    result_.refusals.push_back({&pass, graph::user_name(node), std::move(why), is_for_time});
  }

  Change change_of(const Pass& pass, const Patch& patch) const {
    return {&pass, state().graph.node(patch.anchor).name};
  }

  // Without the patches that were left out or rejected before.
  Proposals gather(const Pass& pass) {
    Proposals all;
    pass.propose(state().context, all);
    for (auto& [id, why] : all.declined) refuse(pass, id, std::move(why));
    if (all.opset) return options_.left_out.contains({&pass, ""}) ? Proposals() : std::move(all);

    Proposals fresh;
    for (Patch& patch : all.patches) {
      const Change change = change_of(pass, patch);
      if (const auto left = options_.left_out.find(change); left != options_.left_out.end()) {
        refuse(pass, patch.anchor, left->second);
      } else if (const auto earlier = rejected_.find(change); earlier != rejected_.end()) {
        refuse(pass, patch.anchor, harm_in_words(earlier->second), earlier->second == Harm::Time);
      } else {
        fresh.patches.push_back(std::move(patch));
      }
    }
    return fresh;
  }

  void record(const Pass& pass, const Patch& patch) {
    const graph::Graph& graph = state().graph;
    Applied applied{
        change_of(pass, patch), {}, patch.is_cuda_only, patch.is_asked_for, patch.assumption};
    applied.nodes.push_back(graph::user_name(applied.change.node));
    for (const NodeId id : patch.absorbed)
      applied.nodes.push_back(graph::user_name(graph.node(id).name));
    result_.applied.push_back(std::move(applied));
  }

  bool sweep(const Pass& pass) {
    const size_t changes_left = options_.most_changes - result_.applied.size();
    if (!options_.passes.contains(&pass) || changes_left == 0 ||
        sweeps_by_pass_[&pass] >= kMostSweeps)
      return false;
    const Proposals proposals = gather(pass);
    if (proposals.patches.empty()) return false;

    FilteredPatches filtered = filter_patches(proposals, pass.goal, state(), start_);
    for (const auto& [patch, harm] : filtered.rejected) {
      rejected_.emplace(change_of(pass, *patch), harm);
      refuse(pass, patch->anchor, harm_in_words(harm), harm == Harm::Time);
      sweeps_at_first_rejection_ = std::min(sweeps_at_first_rejection_, sweeps_);
    }
    if (!filtered.after) return false;

    if (proposals.opset) {
      result_.applied.push_back({{&pass, ""}, proposals.helped});
    } else {
      if (filtered.accepted.size() > changes_left) {
        filtered.accepted.resize(changes_left);
        graph::Graph part = apply(state().graph, filtered.accepted, state().context.opset());
        filtered.after = std::make_unique<State>(std::move(part), options_);
      }
      for (const Patch* patch : filtered.accepted) record(pass, *patch);
    }
    latest_ = std::move(filtered.after);
    ++sweeps_;
    ++sweeps_by_pass_[&pass];
    return true;
  }

  const Options& options_;
  State start_;
  std::unique_ptr<State> latest_;
  Result result_;
  size_t sweeps_ = 0;
  std::map<const Pass*, size_t> sweeps_by_pass_;
  std::map<Change, Harm> rejected_;
  size_t sweeps_at_first_rejection_ = SIZE_MAX;
};

}  // namespace

Result rewrite(const graph::Graph& graph, const Options& options) {
  if (!options.assumed_at_first) return Driver(graph, options).run();
  Options early = options;
  early.assumed = *options.assumed_at_first;
  std::erase_if(early.passes, [](const Pass* pass) { return pass->goal == Goal::Narrow; });
  const Result first = Driver(graph, early).run();
  Options late = options;
  late.most_changes -= first.applied.size();
  Result second = Driver(first.graph, late).run();
  second.applied.insert(second.applied.begin(), first.applied.begin(), first.applied.end());
  second.placed_before = first.placed_before;
  return second;
}

}  // namespace ortdiag::passes
