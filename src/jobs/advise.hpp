#pragma once
#include "ortdiag/changes/instructions.hpp"
#include "rewrite_trials.hpp"

namespace ortdiag::jobs {

// With the last size of a sweep as the only one.
ProfileOptions at_last_size(ProfileOptions options);
// Also with the release, the card and the sizes that an engine really had.
ProfileOptions as_observed(const ProfileOptions& options, const engines::Observation& seen);

// Estimates the changes that could make a model faster. Its trials start when it is made.
class Adviser {
 public:
  // The model must outlive it.
  Adviser(const graph::Model& model, ProfileOptions options, Progress progress);

  struct Estimates {
    engines::Observation unchanged;
    std::vector<changes::Variant> variants;  // The first is the model as it is.
  };
  // `seen` gives the model's placement. Only one of these two may be called, and once.
  Estimates estimate(const engines::Observation& seen);
  // Adds the changes and the advice on batches to the report of that observation.
  void advise(const engines::Observation& seen, report::Report& report);

  report::RankedChange to_advice(const changes::Ranked& ranked,
                                 const engines::Observation& seen) const;
  changes::Setting setting(const engines::Observation& seen) const;

 private:
  engines::Observation observe_estimate(const engines::Observation& seen,
                                        const inputs::InputRequest& request) const;
  std::optional<changes::Variant> try_newest_release(const engines::Observation& unchanged) const;
  std::optional<report::Batching> try_larger_batch(const engines::Observation& unchanged) const;

  const graph::Model& model_;
  ProfileOptions options_;
  Progress progress_;
  RewriteTrials trials_;
};

}  // namespace ortdiag::jobs
