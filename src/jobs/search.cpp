#include "ortdiag/jobs/search.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "interleave.hpp"
#include "ortdiag/changes/instructions.hpp"
#include "ortdiag/core/channel.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::jobs {
namespace {

using changes::Change;
using report::Attempt;

double median_of(std::vector<double> samples) {
  return observation::summarize_latency(std::move(samples), 0).median;
}

struct PairedTimes {
  double first = 0;
  double second = 0;
  std::optional<double> noise;  // Empty if there were too few runs to tell.
};

class Searcher {
 public:
  explicit Searcher(const Search& search)
      : search_(search), deadline_(in_seconds(search.schedule.budget_seconds)) {}

  SearchResult run() && {
    search_.progress("opening the model as it is");
    unchanged_ = open_warm({});
    take_expected_outputs();
    for (const Change& step : search_.steps) result_.attempts.push_back(attempt(step));

    // The gains of the steps were measured at different times, so they are not multiplied.
    search_.progress("timing the best against the original");
    const PairedTimes times = time_in_turn(*unchanged_, best_session());
    result_.before = times.first;
    result_.after = times.second;
    return std::move(result_);
  }

 private:
  engines::Session& best_session() const { return best_ ? *best_ : *unchanged_; }

  std::unique_ptr<engines::Session> open_warm(const Change& change) const {
    std::unique_ptr<engines::Session> session = search_.open(change);
    if (!session->run())
      throw InputError("this engine cannot run the model; `ortdiag profile` says why");
    // ONNX Runtime captures a CUDA graph in its second or third run.
    constexpr int kLeastWarmup = 2;
    const Deadline patience = in_seconds(kShareOfBudget * search_.schedule.budget_seconds);
    for (int run = 0;
         run < kLeastWarmup || (run < search_.schedule.warmup && Deadline::clock::now() < patience);
         ++run)
      session->run();
    return session;
  }

  void take_expected_outputs() {
    if (search_.tolerance.is_off) return;
    expected_ = unchanged_->outputs();
    unchanged_->run();
    const bool is_repeatable = find_difference(*unchanged_, {}).empty();
    if (expected_ && is_repeatable) return;
    result_.notes.push_back(Note::warning(
        fmt::format("the outputs were not compared on the GPU, since {}. A rewrite is still "
                    "verified on the CPU.",
                    expected_ ? "they change from run to run" : "it gives no real ones")));
    expected_.reset();
  }

  // Empty if the session's outputs are the original's.
  std::string find_difference(engines::Session& session, const Change& change) const {
    // Other kernels round otherwise, and TF32 has only ten bits.
    constexpr double kRoundingOnGpu = 1e-2;
    if (!expected_) return "";
    const std::vector<Tensor> actual = session.outputs().value();
    if (actual.size() != expected_->size()) return "it gives another number of outputs";
    const bool is_coarse = verify::rounds_coarsely(search_.graph);
    const bool has_names = actual.size() == search_.graph.outputs.size();
    for (size_t i = 0; i < actual.size(); ++i) {
      const double rounding = verify::rounding_tolerance(actual[i].dtype, is_coarse);
      const double usual =
          rounding == 0 ? 0 : std::max({rounding, kRoundingOnGpu, change.tolerance()});
      const std::string problem =
          verify::measure_difference((*expected_)[i], actual[i],
                                     search_.tolerance.share.value_or(usual))
              .problem;
      if (!problem.empty())
        return fmt::format("'{}' {}", has_names ? search_.graph.outputs[i] : std::to_string(i),
                           problem);
    }
    return "";
  }

  // The second's figure is the first's plus the typical difference within a pair, from which a
  // drift of the machine cancels out.
  PairedTimes time_in_turn(engines::Session& first, engines::Session& second) const {
    engines::Schedule schedule = search_.schedule;
    schedule.budget_seconds *= kShareOfBudget;
    const std::vector<std::vector<double>> latencies = interleave({&first, &second}, schedule);
    std::vector<double> differences;
    for (size_t i = 0; i < latencies[0].size(); ++i)
      differences.push_back(latencies[1][i] - latencies[0][i]);
    const double base = median_of(latencies[0]);
    const double other = base + median_of(differences);
    return {base, other > 0 ? other : median_of(latencies[1]),
            observation::noise_of_median(differences)};
  }

  void challenge(const Change& change, Attempt& attempt) {
    std::unique_ptr<engines::Session> session = open_warm(change);
    if (const std::string difference = find_difference(*session, change); !difference.empty())
      throw WrongOutputs(difference);
    const PairedTimes times = time_in_turn(best_session(), *session);
    attempt.against = times.first;
    attempt.time = times.second;
    attempt.outcome = Attempt::Outcome::NoGain;
    const double gain = times.first - times.second;
    if (!times.noise) {
      attempt.detail = "too few runs to tell; raise --runs or --budget";
    } else if (gain > *times.noise && gain >= changes::kLeastGain * times.first) {
      attempt.outcome = Attempt::Outcome::Kept;
      result_.best = change;
      best_ = std::move(session);
    } else if (gain > 0) {
      attempt.detail = gain > *times.noise ? "under 5%" : "within the noise";
    }
  }

  Attempt attempt(const Change& step) {
    Attempt attempt = attempt_at(step, search_.graph);
    if (Deadline::clock::now() >= deadline_) {
      attempt.detail = "--budget was spent";
      return attempt;
    }
    search_.progress(fmt::format("{} of {}: {}", result_.attempts.size() + 1, search_.steps.size(),
                                 attempt.title));
    try {
      challenge(result_.best.with(step), attempt);
    } catch (const WrongOutputs& difference) {
      attempt.outcome = Attempt::Outcome::WrongOutputs;
      attempt.detail = difference.what();
    } catch (const std::runtime_error& failure) {
      best_session().run();  // It throws if the failure was its own, and not this step's.
      attempt.outcome = Attempt::Outcome::Failed;
      attempt.detail = failure.what();
    }
    return attempt;
  }

  // For one warm-up, and for one timing.
  static constexpr double kShareOfBudget = 0.05;

  const Search& search_;
  Deadline deadline_;
  std::unique_ptr<engines::Session> unchanged_;
  std::unique_ptr<engines::Session> best_;
  std::optional<std::vector<Tensor>> expected_;
  SearchResult result_;
};

}  // namespace

Attempt attempt_at(const Change& step, const graph::Graph& graph) {
  const std::set<std::string> parts = step.parts();
  return {changes::title_of(step, graph), {parts.begin(), parts.end()}};
}

SearchResult find_fastest(const Search& search) { return Searcher(search).run(); }

}  // namespace ortdiag::jobs
