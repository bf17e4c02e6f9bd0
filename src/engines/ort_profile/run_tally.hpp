#pragma once
#include "profiled_model.hpp"

namespace ortdiag::engines {

// A profile's microseconds as a Run's nanoseconds, which count from the start of that run.
timeline::Nanoseconds time_in(const ProfiledRun& run, double microseconds);

// Cuts a run down to what a page can show, and says so if it had to.
std::optional<Note> keep_first_spans(timeline::Run& run);

// Adds up a profile's runs one at a time, since all their steps together may not fit in memory.
class RunTally {
 public:
  // A transfer with no Memcpy node is named after an expected copy of its node, direction and size.
  RunTally(const Profile& profile, const ProfiledModel& model, timeline::TimeBasis basis,
           std::span<const timeline::Copy> expected = {});

  // A step for each of the run's calls, in their order.
  timeline::Run steps_of(const ProfiledRun& run) const;
  // `steps` are those of `run`, with the GPU's activities. They gain a step for each such transfer.
  void add(const ProfiledRun& run, timeline::Run& steps);

  // Each gives the mean over the runs. What ran in only some of them has run.
  timeline::SizedRun sized_run() const;
  timeline::Breakdown time() const;

 private:
  struct NodeSum {
    double calls = 0;
    graph::Work work;
  };
  // The node that makes a copy, and whether it is an upload.
  using Route = std::pair<std::optional<graph::NodeId>, bool>;

  timeline::Step step_of(size_t profiled_node) const;
  size_t site_of(const Route& route, size_t bytes, std::map<const void*, size_t>& turns);
  void count_copy(size_t site, std::optional<size_t> bytes);

  const Profile& profile_;
  const ProfiledModel& model_;
  timeline::TimeBasis basis_;
  double runs_ = 0;
  std::vector<NodeSum> nodes_;          // By the profile's index.
  std::vector<timeline::Copy> copies_;  // Their counts and bytes are sums over the runs.
  std::map<graph::NodeId, size_t> memcpy_sites_;
  std::map<std::pair<Route, std::optional<size_t>>, std::vector<timeline::Copy>> expected_;
  std::map<std::pair<Route, std::optional<std::string>>, size_t> transfer_sites_;
  timeline::Breakdown sum_;
};

}  // namespace ortdiag::engines
