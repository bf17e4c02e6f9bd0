#include "ortdiag/verify/trials.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <ranges>

#include <fmt/format.h>
#include "ortdiag/core/text.hpp"
#include "ortdiag/inputs/input_sizes.hpp"
#include "thresholds.hpp"

namespace ortdiag::verify {
namespace {

using inputs::InputRequest;
using Sizes = inputs::DefaultSizes::Kind;
using Clock = std::chrono::steady_clock;

// Of each kind: empty dimensions, sizes at thresholds, and values at thresholds.
constexpr size_t kMostTrialsOfAKind = 12;

struct Recipe {
  InputRequest request;
  int default_size = 0;
};

int64_t count_elements(const engines::Feeds& feeds) {
  int64_t count = 0;
  for (const inputs::Feed& feed : feeds) count += feed.tensor.view().count();
  return count;
}

std::map<std::string, Shape> shapes_of(const engines::Feeds& feeds) {
  std::map<std::string, Shape> shapes;
  for (const inputs::Feed& feed : feeds) shapes[feed.name] = feed.tensor.shape;
  return shapes;
}

class TrialFinder {
 public:
  TrialFinder(engines::CpuRunner& original, const graph::Graph& graph)
      : original_(original), graph_(graph), shapes_(graph::infer_shapes(graph)) {}

  Trials find(const InputRequest& request) && {
    const bool is_given = request.has_files() || !request.shapes.empty() || !request.dims.empty();
    if (is_given) {
      inputs::check_request(graph_, request);
      for (int size = 0; size < inputs::kDefaultSizeCount && found_.runs.empty(); ++size)
        attempt({request, size});
      if (found_.runs.empty())
        found_.failure_on_given = machine_fault_.value_or(found_.first_failure);
    }
    // Some models run only on what the user gave.
    if (!try_usual_sizes({.seed = request.seed}) && is_given) try_usual_sizes(request);
    if (found_.runs.empty() && machine_fault_) throw EnvironmentError(*machine_fault_);
    found_.ordinary_runs = found_.runs.size();
    if (base_) look_for_trouble(*base_);
    return std::move(found_);
  }

 private:
  // Inputs that run. The others are made from these.
  struct Base {
    Recipe recipe;
    inputs::Inputs inputs;
  };

  enum class Attempt : uint8_t { Ran, Failed, NotMade };

  Attempt attempt(Recipe recipe) {
    recipe.request.seed += found_.runs.size();
    last_ = {};
    try {
      last_ = inputs::make_inputs(graph_, recipe.request, recipe.default_size);
      const bool is_new = tried_
                              .emplace(shapes_of(last_.feeds), recipe.request.has_both_signs,
                                       recipe.request.fills, recipe.request.has_files())
                              .second;
      if (!is_new || count_elements(last_.feeds) > most_elements_) return Attempt::NotMade;
      const Clock::time_point start = Clock::now();
      engines::Outputs expected = original_.run(last_.feeds, seconds_);
      longest_run_ = std::max(longest_run_, Clock::now() - start);
      found_.runs.push_back({last_.feeds, std::move(expected)});
      return Attempt::Ran;
    } catch (const InputError& failure) {
      if (found_.first_failure.empty()) found_.first_failure = failure.what();
      return last_.feeds.empty() ? Attempt::NotMade : Attempt::Failed;
    } catch (const EnvironmentError& fault) {
      if (!machine_fault_) machine_fault_ = fault.what();
      return Attempt::NotMade;
    }
  }

  // Two runs, at the smallest defaults that the model takes.
  bool try_usual_sizes(InputRequest request) {
    constexpr std::array<std::pair<int, Sizes>, 6> kOrder{{{2, Sizes::Usual},
                                                           {2, Sizes::Longer},
                                                           {1, Sizes::Longer},
                                                           {1, Sizes::Usual},
                                                           {0, Sizes::Longer},
                                                           {0, Sizes::Usual}}};
    int successes = 0;
    const auto try_as_base = [&](int default_size, inputs::DefaultSizes sizes) {
      request.default_sizes = sizes;
      request.has_both_signs = sizes.kind == Sizes::Longer || successes > 0;
      if (successes >= 2 || attempt({request, default_size}) != Attempt::Ran) return;
      base_ = {{request, default_size}, last_};
      ++successes;
    };
    for (const auto& [default_size, kind] : kOrder) try_as_base(default_size, {kind});
    if (successes > 0 || graph::open_axes(graph_).empty()) return successes > 0;

    // The model may need a size that no default has.
    std::vector<int64_t> sizes = sizes_in_constants(graph_, shapes_);
    sizes.resize(std::min(sizes.size(), kMostTrialsOfAKind));
    sizes.insert(sizes.end(), {512, 1024, 2048, 4096});
    constexpr int64_t kMostElementsToGuess = 1 << 23;
    most_elements_ = kMostElementsToGuess;
    for (const int64_t size : sizes) try_as_base(0, {Sizes::All, size});
    most_elements_ = INT64_MAX;
    return successes > 0;
  }

  void look_for_trouble(const Base& base) {
    // No input of our own choosing may hold the rewrite up for long.
    const double longest = std::chrono::duration<double>(longest_run_).count();
    seconds_ = 10 + 20 * longest;
    most_elements_ = std::max<int64_t>(4 * count_elements(base.inputs.feeds), 1 << 20);

    Recipe odd = base.recipe;
    odd.request.default_sizes = {Sizes::Odd};
    attempt(odd);
    try_smallest_sizes(base.recipe);
    try_unequal_namesakes(base);
    try_empty_dimensions(base);

    const auto sizes = threshold_sizes(graph_, shapes_, base.inputs.feeds);
    for (const auto& [label, size] : sizes | std::views::take(kMostTrialsOfAKind))
      attempt(with_dim(base.recipe, label, size));
    const auto values = threshold_values(graph_, shapes_);
    for (const auto& [input, fill] : values | std::views::take(kMostTrialsOfAKind)) {
      Recipe filled = base.recipe;
      filled.request.has_both_signs = false;  // So that the other flags are true.
      filled.request.fills[input] = fill;
      if (attempt(filled) != Attempt::Ran) continue;
      const auto feed = std::ranges::find(last_.feeds, input, &inputs::Feed::name);
      // Rows of integers that are compared with 0 are a mask, whatever their name.
      const bool acts_as_mask =
          fill.number == 0 && !is_floating(feed->tensor.dtype) && feed->tensor.shape.size() > 1;
      found_.runs.back().has_odd_mask =
          acts_as_mask || lowercase(input).find("mask") != std::string::npos;
      found_.runs.back().chosen_values = fmt::format("'{}' {}", input, feed->source);
    }
  }

  static Recipe with_dim(Recipe recipe, const std::string& label, int64_t size) {
    recipe.request.dims[label] = size;
    return recipe;
  }

  void try_smallest_sizes(Recipe recipe) {
    for (const int64_t size : {1, 2, 3, 8, 16, 32}) {
      recipe.request.default_sizes = {Sizes::All, size};
      if (attempt(recipe) != Attempt::Failed) return;
    }
  }

  // ONNX Runtime lets two axes of one name differ.
  void try_unequal_namesakes(const Base& base) {
    Recipe longer = base.recipe;
    longer.request.shapes = shapes_of(base.inputs.feeds);
    longer.request.dims.clear();
    Recipe broadcast = longer;
    Recipe all_longer = longer;
    Recipe last_longer = longer;
    std::map<std::string, graph::InputAxis> last_of_label;
    std::set<std::string> labels;
    for (const graph::InputAxis& open : graph::open_axes(graph_)) {
      if (labels.insert(graph::label_of(graph_, open)).second) continue;
      last_of_label[graph::label_of(graph_, open)] = open;
      int64_t& size = all_longer.request.shapes[open.input].at(open.axis);
      size += std::min<int64_t>(size, 32);
      if (open.axis == 0) {
        broadcast.request.shapes[open.input][0] = 1;
      } else {
        longer.request.shapes[open.input][open.axis] = size;
      }
    }
    for (const auto& [label, last] : last_of_label)
      last_longer.request.shapes[last.input][last.axis] =
          all_longer.request.shapes[last.input][last.axis];
    for (const Recipe* recipe : {&longer, &broadcast, &all_longer, &last_longer}) attempt(*recipe);
  }

  void try_empty_dimensions(const Base& base) {
    const std::map<std::string, int64_t>& dims = base.inputs.defaulted_dims;
    std::vector<std::vector<std::string>> groups;
    // This stands for every batch axis, whatever its name.
    if (inputs::has_open_dim(graph_, "batch")) groups.push_back({"batch"});
    // Some exporters give each axis a name of its own, though several must agree.
    std::map<std::pair<size_t, int64_t>, std::vector<std::string>> by_axis_and_size;
    std::vector<std::string> all;
    for (const graph::InputAxis& open : graph::open_axes(graph_)) {
      const std::string label = graph::label_of(graph_, open);
      if (!dims.contains(label)) continue;
      by_axis_and_size[{open.axis, dims.at(label)}].push_back(label);
      all.push_back(label);
    }
    for (const std::string& label : dims | std::views::keys | std::views::take(kMostTrialsOfAKind))
      groups.push_back({label});
    std::ranges::copy(by_axis_and_size | std::views::values | std::views::take(kMostTrialsOfAKind),
                      std::back_inserter(groups));
    groups.push_back(all);

    for (const std::vector<std::string>& labels : groups) {
      Recipe emptied = base.recipe;
      for (const std::string& label : labels) emptied.request.dims[label] = 0;
      const Attempt outcome = attempt(emptied);
      if (outcome == Attempt::NotMade) continue;
      note_empty_axes(outcome == Attempt::Failed ? WhenEmpty::Fails : judge_last_outputs());
    }
  }

  WhenEmpty judge_last_outputs() const {
    const auto is_empty = [](const Tensor& output) { return output.view().count() == 0; };
    const bool all_are_empty = std::ranges::all_of(found_.runs.back().expected, is_empty);
    return all_are_empty ? WhenEmpty::GivesEmptyOutputs : WhenEmpty::GivesAnswer;
  }

  void note_empty_axes(WhenEmpty outcome) {
    const std::map<std::string, Shape> shapes = shapes_of(last_.feeds);
    for (const graph::InputAxis& open : graph::open_axes(graph_)) {
      if (shapes.at(open.input).at(open.axis) != 0) continue;
      WhenEmpty& known = found_.when_empty[open];
      known = std::max(known, outcome);
    }
  }

  engines::CpuRunner& original_;
  const graph::Graph& graph_;
  graph::Shapes shapes_;
  Trials found_;
  std::optional<Base> base_;
  inputs::Inputs last_;
  // The shapes, the signs, the fills, and whether files gave values.
  std::set<
      std::tuple<std::map<std::string, Shape>, bool, std::map<std::string, inputs::Fill>, bool>>
      tried_;
  std::optional<std::string> machine_fault_;
  Clock::duration longest_run_{};
  std::optional<double> seconds_;
  int64_t most_elements_ = INT64_MAX;
};

}  // namespace

Trials find_trials(engines::CpuRunner& original, const graph::Graph& graph,
                   const inputs::InputRequest& request) {
  return TrialFinder(original, graph).find(request);
}

}  // namespace ortdiag::verify
