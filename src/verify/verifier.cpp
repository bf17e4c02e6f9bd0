#include "ortdiag/verify/verifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <ranges>
#include "coverage.hpp"
#include "ortdiag/core/text.hpp"
#include "seeded.hpp"

namespace ortdiag::verify {
namespace {

using engines::Outputs;
using placement::Level;
using Status = report::Verification::Status;

std::string first_problem(const std::vector<report::TensorDifference>& differences) {
  for (const report::TensorDifference& difference : differences) {
    if (!difference.problem.empty()) return difference.name + " " + difference.problem;
  }
  return "";
}

std::string sizes_in_words(const engines::Feeds& feeds) {
  std::vector<std::string> shapes;
  for (const inputs::Feed& feed : feeds) {
    if (!feed.tensor.shape.empty())
      shapes.push_back(fmt::format("'{}' at {}", feed.name, format_shape(feed.tensor.shape)));
  }
  return shapes.empty() ? "" : ", for " + listed(shapes, 3);
}

}  // namespace

Verifier::Verifier(const graph::Model& original, const graph::Graph& graph, const Setup& setup)
    : original_(seeded(original)),
      graph_(graph),
      tolerance_(setup.tolerance),
      is_coarse_(rounds_coarsely(graph)),
      node_by_node_{"node by node", engines::open_node_by_node} {
  for (const Level level : {Level::None, Level::All}) {
    const auto open = [level](const graph::Model& model) {
      return engines::open_on_cpu(model, level);
    };
    sessions_.push_back(
        {level == Level::None ? "with the optimizers off" : "with the optimizers on", open});
  }
  if (const std::optional<system::Installation>& own = setup.own_runtime) {
    const size_t own_plain = sessions_.size();
    const std::string where = "on your ONNX Runtime " + engines::version_of(*own) + " ";
    for (const Level level : {Level::None, Level::All}) {
      const auto open = [level, installation = *own](const graph::Model& model) {
        return engines::open_on_own_cpu(installation, model, level);
      };
      const bool is_plain = level == Level::None;
      sessions_.push_back({where + sessions_[is_plain ? 0 : 1].name, open, is_plain, own_plain});
    }
  }

  std::unique_ptr<engines::CpuRunner> runner;
  try {
    runner = sessions_[0].open(original_);
  } catch (const runtime::LoadError& refusal) {
    why_not_on_cpu_ = refusal.what();
  }
  try {
    if (!runner) runner = node_by_node_.open(original_);
  } catch (const runtime::LoadError& refusal) {
    trials_.first_failure = refusal.what();
    return;
  }
  trials_ = find_trials(*runner, graph, setup.request);
  Venue& first = why_not_on_cpu_.empty() ? sessions_[0] : node_by_node_;
  first.has_run_original = true;
  first.loads_original = true;
  for (const Trial& trial : trials_.runs) first.outputs.emplace_back(trial.expected);
}

void Verifier::run_original(Venue& venue) {
  if (std::exchange(venue.has_run_original, true)) return;
  venue.outputs.resize(trials_.runs.size());
  std::unique_ptr<engines::CpuRunner> runner;
  try {
    runner = venue.open(original_);
  } catch (const runtime::LoadError&) {
    return;
  }
  venue.loads_original = true;
  for (size_t i = 0; i < trials_.runs.size(); ++i) {
    try {
      venue.outputs[i] = runner->run(trials_.runs[i].feeds);
    } catch (const RunError&) {
      continue;  // Then no candidate needs to run on that trial here.
    }
  }
}

std::vector<size_t> Verifier::trials_within(const Candidate& candidate) const {
  const graph::SizeAssumptions& assumed = candidate.assumed;
  std::vector<size_t> within;
  for (size_t i = 0; i < trials_.runs.size(); ++i) {
    const engines::Feeds& feeds = trials_.runs[i].feeds;
    const auto size_of = [&](const graph::InputAxis& open) {
      return std::ranges::find(feeds, open.input, &inputs::Feed::name)->tensor.shape.at(open.axis);
    };
    const auto is_empty = [&](const graph::InputAxis& open) { return size_of(open) == 0; };
    const auto is_equal = [&](const auto& entry) {
      int64_t sum = entry.second.added;
      for (const graph::InputAxis& open : entry.second.axes) sum += size_of(open);
      return size_of(entry.first) == sum;
    };
    if (candidate.assumes_usual_values && trials_.runs[i].has_odd_mask) continue;
    if (std::ranges::none_of(assumed.not_empty, is_empty) &&
        std::ranges::all_of(assumed.equal_to, is_equal) && !dropped_.contains(i))
      within.push_back(i);
  }
  return within;
}

// Both models run the same way, since a float16 model rounds more often node by node.
std::vector<Verifier::Venue*> Verifier::venues_for(const Candidate& candidate) {
  if (candidate.is_cuda_only || candidate.must_round || !why_not_on_cpu_.empty())
    return {&node_by_node_};
  std::vector<Venue*> venues;
  for (Venue& venue : sessions_) venues.push_back(&venue);
  return venues;
}

std::vector<report::TensorDifference> Verifier::measure(const Outputs& expected,
                                                        const Outputs& actual,
                                                        double least_tolerance) const {
  if (actual.size() != expected.size())
    return {{.name = "a sequence among the outputs", .problem = "has another length"}};
  std::vector<report::TensorDifference> differences;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (actual[i] == expected[i]) {
      differences.emplace_back();
      continue;
    }
    const double usual =
        std::max(least_tolerance, rounding_tolerance(expected[i].dtype, is_coarse_));
    report::TensorDifference& difference = differences.emplace_back(
        measure_difference(expected[i], actual[i], tolerance_.share.value_or(usual)));
    const bool has_name = graph_.outputs.size() == expected.size();
    difference.name = has_name ? "output '" + graph_.outputs[i] + "'" : "an output";
    if (tolerance_.is_off && !difference.shape.differs()) difference.problem.clear();
  }
  return differences;
}

// The optimizers can change the original's own answer, so the plain one is accepted too.
std::string Verifier::judge(const Venue& venue, size_t trial, const Outputs& actual,
                            double least_tolerance, report::Verification& result) const {
  const std::vector<std::optional<Outputs>>& of_release = sessions_[venue.plain].outputs;
  const Outputs& plain = trial < of_release.size() && of_release[trial]
                             ? *of_release[trial]
                             : trials_.runs[trial].expected;
  const Outputs& here = venue.outputs[trial] ? *venue.outputs[trial] : plain;
  std::vector<report::TensorDifference> differences = measure(here, actual, least_tolerance);
  std::string problem = first_problem(differences);
  if (!problem.empty() && &venue != &node_by_node_) {
    differences = measure(plain, actual, least_tolerance);
    if (first_problem(differences).empty()) {
      problem.clear();
    } else if (!first_problem(measure(plain, here, least_tolerance)).empty()) {
      return "";  // The original disagrees with itself, so there is no answer to hold it to.
    }
  }
  for (size_t i = 0; i < differences.size(); ++i) {
    const double error = differences[i].relative.value_or(0);
    result.largest_difference = std::max(result.largest_difference.value_or(0), error);
    if (differences.size() != graph_.outputs.size()) continue;
    if (result.outputs.size() == i) result.outputs.push_back({graph_.outputs[i]});
    report::OutputError& output = result.outputs[i];
    output.relative = std::max(output.relative, error);
    output.cosine = std::min(output.cosine, differences[i].cosine.value_or(1));
  }
  return problem;
}

void Verifier::check_at(Venue& venue, const Candidate& candidate, std::span<const size_t> trials,
                        report::Verification& result) {
  run_original(venue);
  const bool is_only_venue = &venue == &node_by_node_;
  if (!venue.loads_original && !venue.is_required && !is_only_venue) return;
  const graph::Model runnable = seeded(candidate.model);
  std::unique_ptr<engines::CpuRunner> runner;
  try {
    runner = venue.open(runnable);
  } catch (const runtime::LoadError& refusal) {
    result.problem = fmt::format("the result does not load {} ({})", venue.name, refusal.what());
    failure_ = {&venue};
    return;
  }
  for (const size_t trial : trials) {
    if (venue.loads_original && !venue.outputs[trial]) continue;
    const engines::Feeds& feeds = trials_.runs[trial].feeds;
    std::string problem;
    try {
      problem = judge(venue, trial, runner->run(feeds), candidate.least_tolerance, result);
    } catch (const RunError& error) {
      problem = fmt::format("the result fails ({})", error.what());
    }
    if (problem.empty()) continue;
    result.problem = fmt::format("{}{}, {}", problem, sizes_in_words(feeds), venue.name);
    failure_ = {&venue, trial};
    return;
  }
  result.ways.push_back(venue.name);
}

report::Verification Verifier::check(const Candidate& candidate) {
  report::Verification result{tolerance_.is_off ? Status::Skipped : Status::Match};
  const std::vector<size_t> trials = trials_within(candidate);
  for (const size_t trial : trials) {
    if (const std::string& values = trials_.runs[trial].chosen_values; !values.empty())
      result.chosen_values.push_back(values);
    auto& shapes = result.runs.emplace_back();
    for (const inputs::Feed& feed : trials_.runs[trial].feeds)
      shapes[feed.name] = feed.tensor.shape;
  }
  for (Venue* venue : venues_for(candidate)) {
    if (result.problem.empty()) check_at(*venue, candidate, trials, result);
  }
  if (!result.problem.empty()) result.status = Status::Mismatch;
  return result;
}

std::vector<double> Verifier::largest_outputs(const Candidate& candidate) const {
  constexpr size_t kMostRuns = 3;
  const graph::Model runnable = seeded(candidate.model);
  std::unique_ptr<engines::CpuRunner> runner;
  try {
    runner = sessions_[0].open(runnable);
  } catch (const runtime::LoadError&) {
    runner = node_by_node_.open(runnable);
  }
  std::vector<double> largest;
  for (const size_t trial : trials_within(candidate) | std::views::take(kMostRuns)) {
    const Outputs outputs = runner->run(trials_.runs[trial].feeds);
    largest.resize(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i)
      largest[i] = std::max(largest[i], element(outputs[i].view(), 0));
  }
  return largest;
}

bool Verifier::passes_failed_run(const Candidate& candidate) {
  const Failure failure = failure_;
  std::vector<size_t> trials;
  if (failure.trial) trials.push_back(*failure.trial);
  report::Verification result;
  check_at(*failure.venue, candidate, trials, result);
  failure_ = failure;
  return result.problem.empty();
}

bool Verifier::repeats_failed_run() {
  if (!failure_.trial || !failure_.venue->loads_original) return true;
  const std::unique_ptr<engines::CpuRunner> runner = failure_.venue->open(original_);
  const Outputs& first = failure_.venue->outputs[*failure_.trial].value();
  try {
    return first_problem(measure(first, runner->run(trials_.runs[*failure_.trial].feeds), 0))
        .empty();
  } catch (const RunError&) {
    return false;
  }
}

bool Verifier::drop_failed_run() {
  if (!failure_.trial || *failure_.trial < trials_.ordinary_runs) return false;
  return dropped_.insert(*failure_.trial).second;
}

void Verifier::note_gaps(const Candidate& candidate, report::Verification& verification,
                         Notes& notes) const {
  std::vector<const Trial*> trials;
  for (const size_t trial : trials_within(candidate)) trials.push_back(&trials_.runs[trial]);
  std::vector<std::string>& gaps = verification.not_exercised;
  gaps = unreached_subgraphs(original_, trials);
  std::ranges::move(dims_at_one_size(graph_, trials), std::back_inserter(gaps));
  if (candidate.is_cuda_only || !why_not_on_cpu_.empty()) {
    if (sessions_.back().plain > 0) gaps.emplace_back("the ONNX Runtime of --python");
    std::string why = why_not_on_cpu_;
    try {
      if (why.empty()) sessions_[0].open(candidate.model);
    } catch (const runtime::LoadError& refusal) {
      why = refusal.what();
    }
    gaps.push_back(fmt::format(
        "ONNX Runtime's optimizers, and its own kernel for a node that the CPU lacks, which ran by "
        "its definition or in float32 ({})",
        why));
  }
  if (!trials_.failure_on_given.empty()) {
    gaps.emplace_back("the inputs or sizes that were given");
    notes.push_back(Note::warning(fmt::format(
        "the original does not run on the inputs or sizes that you gave, so the result was "
        "verified only on generated ones. The cause: {}.",
        trials_.failure_on_given)));
  }
  if (const auto outputs = uninformative_outputs(graph_, trials); !outputs.empty()) {
    notes.push_back(Note::warning(fmt::format(
        "on these inputs the original gives only NaN, infinity, text or nothing for {}, so "
        "the verification says little. Give real inputs with --input.",
        listed(outputs))));
  }
}

}  // namespace ortdiag::verify
