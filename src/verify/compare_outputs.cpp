#include "ortdiag/verify/compare_outputs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "coverage.hpp"
#include "model_pair.hpp"
#include "ortdiag/core/text.hpp"
#include "seeded.hpp"

namespace ortdiag::verify {
namespace {

using engines::Feeds;
using report::OutputDifference;
using report::Pair;

// By name. If an export has named them all anew, by position.
std::optional<size_t> counterpart(size_t index, const std::vector<std::string>& own,
                                  const std::vector<std::string>& other) {
  if (const auto found = std::ranges::find(other, own[index]); found != other.end())
    return found - other.begin();
  const bool is_renamed = own.size() == other.size() && std::ranges::count(own, other[index]) == 0;
  return is_renamed ? std::optional(index) : std::nullopt;
}

bool fits_declared(const Shape& shape, const graph::Value& declared) {
  const auto fits = [](int64_t size, const graph::Dim& dim) {
    return dim.length.value_or(size) == size;
  };
  return !declared.shape || std::ranges::equal(shape, *declared.shape, fits);
}

// Throws InputError if `to` cannot take them.
Feeds adapt_feeds(const Feeds& feeds, const graph::Graph& from, const graph::Graph& to) {
  Feeds adapted;
  for (size_t i = 0; i < to.inputs.size(); ++i) {
    const std::string& input = to.inputs[i];
    const graph::Value& declared = *to.value(input);
    const std::optional<size_t> source = counterpart(i, to.inputs, from.inputs);
    if (!source) throw InputError(fmt::format("only one model has the input '{}'", input));
    const inputs::Feed& feed = feeds.at(*source);
    std::optional<Tensor> tensor = inputs::converted_to(declared.dtype, feed.tensor);
    if (!tensor || !fits_declared(tensor->shape, declared))
      throw InputError(fmt::format("input '{}' has another shape or type in each model", input));
    adapted.push_back({input, std::move(*tensor), feed.is_sequence, feed.source});
  }
  // The rest replace initializers.
  for (const inputs::Feed& feed : std::span(feeds).subspan(from.inputs.size())) {
    const graph::Value* value = to.value(feed.name);
    if (value && value->is_overridable) adapted.push_back(feed);
  }
  return adapted;
}

// An output that should be zero is only rounding, so it passes. One that is merely tiny looks the
// same.
void warn_of_tiny_outputs(const OutputDifference& difference, Notes& notes) {
  constexpr double kAlike = 0.9;
  for (const report::TensorDifference& output : difference.outputs) {
    if (!output.problem.empty() || output.cosine.value_or(1) >= kAlike) continue;
    notes.push_back(
        Note::warning(fmt::format("'{}' is within the tolerance, but its cosine similarity is only "
                                  "{:.2f}. If such small values matter, lower --output-tolerance.",
                                  output.name, *output.cosine)));
  }
}

class OutputComparer {
 public:
  OutputComparer(Pair<const graph::Model*> models, Tolerance tolerance)
      : pair_{.models = {seeded(*models.a), seeded(*models.b)}, .tolerance = tolerance} {
    pair_.is_coarse = rounds_coarsely(a()) || rounds_coarsely(b());
    // A session on the CPU computes float16 in float32, and so hides an overflow.
    pair_.is_node_by_node = has_half_precision(a()) || has_half_precision(b());
  }

  // Throws InputError if A cannot run on inputs that both take.
  OutputDifference compare(const Pair<inputs::InputRequest>& requests, Notes& notes) {
    try {
      open_both();
    } catch (const runtime::LoadError&) {
      pair_.is_node_by_node = !pair_.is_node_by_node;
      open_both();
    }
    OutputDifference difference = compare_on_generated(requests);
    const Trial first{feeds_.a, expected_};
    const std::array trials{&first};
    if (const auto outputs = uninformative_outputs(a(), trials); !outputs.empty()) {
      notes.push_back(
          Note::warning(fmt::format("on these inputs A gives only NaN, infinity, text or nothing "
                                    "for {}, so comparing that says "
                                    "little. Give real inputs with --input.",
                                    listed(outputs))));
    }
    if (difference.problem.empty() && !requests.a.has_files())
      difference = compare_on_both_signs(requests, difference);
    warn_of_tiny_outputs(difference, notes);
    if (!difference.problem.empty() && !difference.outputs.empty())
      difference.first_divergence = find_first_divergence(pair_, feeds_);
    return difference;
  }

 private:
  const graph::Graph& a() const { return pair_.models.a.graph(); }
  const graph::Graph& b() const { return pair_.models.b.graph(); }

  void open_both() {
    runners_.a = pair_.open(pair_.models.a);
    runners_.b = pair_.open(pair_.models.b);
  }

  // Positive inputs never reach the other half of a Relu, and a batch of 1 hides a mix of samples.
  OutputDifference compare_on_both_signs(Pair<inputs::InputRequest> requests,
                                         const OutputDifference& on_positive) {
    for (inputs::InputRequest* request : {&requests.a, &requests.b}) {
      request->has_both_signs = true;
      request->default_sizes = {inputs::DefaultSizes::Kind::Longer};
    }
    try {
      OutputDifference difference = compare_on_generated(requests);
      return difference.problem.empty() ? on_positive : difference;
    } catch (const InputError&) {
      return on_positive;
    }
  }

  // The inputs are made for B if it is the more fixed of the two.
  OutputDifference compare_on_generated(const Pair<inputs::InputRequest>& requests) {
    std::string first_failure;
    for (int size = 0; size < inputs::kDefaultSizeCount; ++size) {
      for (const bool for_b : {false, true}) {
        try {
          const graph::Graph& source = for_b ? b() : a();
          const Feeds made =
              inputs::make_inputs(source, for_b ? requests.b : requests.a, size).feeds;
          feeds_ = {adapt_feeds(made, source, a()), adapt_feeds(made, source, b())};
          expected_ = runners_.a->run(feeds_.a);
          return compare_with_b();
        } catch (const InputError& failure) {
          if (first_failure.empty()) first_failure = failure.what();
        }
      }
    }
    throw InputError(first_failure);
  }

  std::string basis_in_words() const {
    std::vector<std::string> sources;
    for (const inputs::Feed& feed : feeds_.a)
      sources.push_back(fmt::format("'{}' {}", feed.name, feed.source));
    return fmt::format("on ONNX Runtime's CPU kernels{}{}{}",
                       pair_.is_node_by_node ? ", node by node" : "",
                       sources.empty() ? "" : ", with ", listed(sources, 3));
  }

  OutputDifference compare_with_b() {
    OutputDifference difference{basis_in_words()};
    engines::Outputs actual;
    try {
      actual = runners_.b->run(feeds_.b);
    } catch (const RunError& failure) {
      difference.problem = fmt::format("fails on inputs that A takes ({})", failure.what());
      return difference;
    }
    // A sequence is flattened, so its tensors go by position.
    const bool has_names =
        expected_.size() == a().outputs.size() && actual.size() == b().outputs.size();
    if (!has_names && a().outputs != b().outputs) {
      difference.problem =
          "has other outputs or another order of them, which cannot be paired beside a sequence";
      return difference;
    }
    for (size_t i = 0; i < expected_.size(); ++i) {
      const std::string name = has_names ? a().outputs[i] : fmt::format("#{}", i);
      const size_t absent = actual.size();
      size_t other = actual.size() == expected_.size() ? i : absent;
      if (has_names) other = counterpart(i, a().outputs, b().outputs).value_or(absent);
      std::string problem = fmt::format("lacks the output '{}'", name);
      if (other != absent) {
        const auto& output =
            difference.outputs.emplace_back(pair_.measure(name, expected_[i], actual[other]));
        if (output.problem.empty()) continue;
        problem = fmt::format("gives other outputs ('{}' {})", name, output.problem);
      }
      if (difference.problem.empty()) difference.problem = problem;
    }
    return difference;
  }

  ModelPair pair_;
  Pair<std::unique_ptr<engines::CpuRunner>> runners_;
  Pair<Feeds> feeds_;
  engines::Outputs expected_;
};

}  // namespace

std::optional<OutputDifference> compare_outputs(Pair<const graph::Model*> models,
                                                const Pair<inputs::InputRequest>& requests,
                                                Tolerance tolerance, Notes& notes) {
  try {
    return OutputComparer(models, tolerance).compare(requests, notes);
  } catch (const std::runtime_error& failure) {
    notes.push_back(
        Note::warning(fmt::format("the outputs were not compared: {}.", failure.what())));
    return std::nullopt;
  }
}

}  // namespace ortdiag::verify
