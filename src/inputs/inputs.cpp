// Reads the inputs that the user gave, and generates the others so that each is valid for its use.
#include "ortdiag/inputs/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <random>
#include <unordered_set>

#include "input_files.hpp"
#include "input_shapes.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/graph/shapes.hpp"
#include "ortdiag/inputs/memory.hpp"

namespace ortdiag::inputs {
namespace {

// What the nodes that read an integer input ask of it.
struct Demands {
  std::optional<int64_t> index_limit;
  bool is_trip_count = false;
  bool is_sequence_length = false;
};

bool keeps_values(const graph::Node& node, size_t input) {
  const Operation& op = node.op;
  const bool passes_on = op.is(Trait::View) || op.is(Trait::Moves) || op.is(Trait::Extracts);
  return op.is("Concat") || (input == 0 && passes_on && !op.is("ConstantOfShape"));
}

// The length of the axis that a node's input indexes, where the model fixes it.
std::optional<int64_t> indexed_length(const graph::Shapes& shapes, const graph::Node& node,
                                      size_t input) {
  const bool by_axis = input == 1 && node.op.is(Trait::TakesIndices);
  const bool embeds =
      input == 0 && node.op.type == "EmbedLayerNormalization" && node.inputs.size() > 2;
  const bool picks_samples = input == 2 && node.op.is("RoiAlign");
  if (!by_axis && !embeds && !picks_samples) return std::nullopt;
  const auto& dims = shapes.of(node.inputs[embeds ? 2 : 0]).shape;
  if (!dims || dims->empty()) return 1;
  const auto length = [](const graph::Expr& dim) { return dim.constant().value_or(1); };
  if (node.op.type.ends_with("ND")) return length(std::ranges::min(*dims, {}, length));
  const int64_t axis = node.op.integer("axis");
  return length((*dims)[(axis % std::ssize(*dims) + dims->size()) % dims->size()]);
}

Demands find_demands(const graph::Graph& graph, const graph::Shapes& shapes,
                     const std::string& input) {
  Demands demands;
  std::vector<std::string> pending{input};
  std::unordered_set<std::string> seen{input};
  while (!pending.empty()) {
    const std::string tensor = std::move(pending.back());
    pending.pop_back();
    for (const graph::Use& use : graph.uses(tensor)) {
      const graph::Node& node = graph.node(use.node);
      if (const auto length = indexed_length(shapes, node, use.input)) {
        demands.index_limit = std::min(*length, demands.index_limit.value_or(*length));
      }
      if (node.op.is("Loop") && use.input == 0) demands.is_trip_count = true;
      if (node.op.is(Trait::Recurrent) && use.input == 4) demands.is_sequence_length = true;
      if (!keeps_values(node, use.input)) continue;
      std::ranges::copy_if(node.outputs, std::back_inserter(pending),
                           [&](const std::string& name) { return seen.insert(name).second; });
    }
  }
  return demands;
}

// An encoder of categories may refuse a word that it does not know.
std::string word_for(const graph::Graph& graph, const std::string& input) {
  std::vector<std::string> pending{input};
  std::unordered_set<std::string> seen{input};
  while (!pending.empty()) {
    const std::string tensor = std::move(pending.back());
    pending.pop_back();
    for (const graph::Use& use : graph.uses(tensor)) {
      const graph::Node& node = graph.node(use.node);
      for (const char* attribute : {"cats_strings", "keys_strings", "classes_strings"}) {
        const auto* words = node.op.find<std::vector<std::string>>(attribute);
        if (words && !words->empty()) return words->front();
      }
      if (keeps_values(node, use.input) && seen.insert(node.output()).second)
        pending.push_back(node.output());
    }
  }
  return "text";
}

class Generator {
 public:
  Generator(const graph::Graph& graph, const InputShapes& shapes, const graph::Shapes& inferred,
            const InputRequest& request)
      : graph_(graph),
        shapes_(shapes),
        inferred_(inferred),
        has_both_signs_(request.has_both_signs),
        fills_(request.fills),
        random_(request.seed) {}

  // Returns the description of the values.
  std::string fill(const std::string& name, const TensorView& tensor) {
    if (!has_element_access(tensor.dtype)) return "zeros";
    if (const auto wanted = fills_.find(name); wanted != fills_.end())
      return around(tensor, wanted->second);
    const std::string lower = lowercase(name);
    const auto named = [&](const char* word) { return lower.find(word) != std::string::npos; };
    const bool can_be_padded = tensor.rank() >= 2 && tensor.shape.back() > 1;
    if (named("mask") && has_both_signs_ && can_be_padded) return padded_mask(tensor);
    if (named("mask") || tensor.dtype == DType::Bool)
      return constant(tensor, has_both_signs_ && !named("mask") ? 0 : 1);
    // A voice's speed divides its length, which a small random number would blow up.
    if (lower == "speed") return constant(tensor, 1);
    if (is_floating(tensor.dtype)) {
      // Positive, so that roots, logarithms and divisions stay finite.
      for (int64_t i = 0, count = tensor.count(); i < count; ++i)
        set_element(tensor, i,
                    static_cast<double>(random_() % 1024 + 1) /
                        (has_both_signs_ && random_() % 2 == 0 ? -1024 : 1024));
      return has_both_signs_ ? "random in [-1, 1]" : "random in (0, 1]";
    }

    const Demands demands = find_demands(graph_, inferred_, name);
    if (demands.index_limit)
      return uniform(tensor, 0,
                     std::clamp<int64_t>(*demands.index_limit, 1,
                                         int64_t{1} << std::min(bits(tensor.dtype) - 1, 31)) -
                         1);
    if (demands.is_trip_count) return constant(tensor, 8);
    if (demands.is_sequence_length || (named("len") && tensor.rank() <= 1))
      return constant(tensor, shortest_sequence());
    if (tensor.dtype == DType::Uint8) return uniform(tensor, 0, 255);
    return tensor.dtype == DType::Int8 ? uniform(tensor, -128, 127) : constant(tensor, 1);
  }

 private:
  static std::string constant(const TensorView& tensor, int64_t value) {
    for (int64_t i = 0, count = tensor.count(); i < count; ++i)
      set_element(tensor, i, static_cast<double>(value));
    return fmt::format("all {}", value);
  }

  // As for a batch of sequences of different lengths.
  static std::string padded_mask(const TensorView& tensor) {
    const int64_t length = tensor.shape.back();
    for (int64_t i = 0, count = tensor.count(); i < count; ++i) {
      const int64_t padding = 1 + i / length % (length - 1);
      set_element(tensor, i, i % length < length - padding ? 1 : 0);
    }
    return "1, and 0 at the end of each row";
  }

  std::string uniform(const TensorView& tensor, int64_t low, int64_t high) {
    for (int64_t i = 0, count = tensor.count(); i < count; ++i) {
      set_element(tensor, i,
                  static_cast<double>(low + static_cast<int64_t>(random_() % (high - low + 1))));
    }
    return fmt::format("random in [{}, {}]", low, high);
  }

  std::string around(const TensorView& tensor, const Fill& fill) {
    for (int64_t i = 0, count = tensor.count(); i < count; ++i) {
      const double distance =
          is_floating(tensor.dtype) ? static_cast<double>(random_() % 1024 + 1) / 1024 : 1;
      const std::array values{fill.number, fill.number + distance, fill.number - distance};
      const bool is_mixed = fill.side == Fill::Side::Mixed;
      set_element(tensor, i, values.at(is_mixed ? random_() % 3 : static_cast<size_t>(fill.side)));
    }
    return fmt::format("near {}", fill.number);
  }

  // The shortest dynamic axis of any input that is not of length 1.
  int64_t shortest_sequence() const {
    std::optional<int64_t> shortest;
    for (const auto& [input, shape] : shapes_.by_input) {
      const auto& dims = graph_.value(input)->shape;
      for (size_t axis = 1; dims && axis < shape.size(); ++axis) {
        if (!(*dims)[axis].length && shape[axis] > 1)
          shortest = std::min(shape[axis], shortest.value_or(shape[axis]));
      }
    }
    return shortest.value_or(1);
  }

  const graph::Graph& graph_;
  const InputShapes& shapes_;
  const graph::Shapes& inferred_;
  bool has_both_signs_;
  const std::map<std::string, Fill>& fills_;
  // Its raw output is the same everywhere, unlike that of the standard distributions.
  std::mt19937_64 random_;
};

// NumPy makes float64 and int64 unless told otherwise.
void convert(Feed& feed, DType declared) {
  const DType given = feed.tensor.dtype;
  if (given == declared) return;
  std::optional<Tensor> converted = converted_to(declared, feed.tensor);
  if (!converted) {
    throw InputError(fmt::format("{} holds {} values that input '{}' cannot take; save it as {}",
                                 feed.source, name(given), feed.name, name(declared)));
  }
  feed.tensor = std::move(*converted);
  feed.source += fmt::format(", converted from {}", name(given));
}

struct Plan {
  std::map<std::string, Feed> from_files;
  InputShapes shapes;
};

Plan plan_inputs(const graph::Graph& graph, const InputRequest& request, int default_size) {
  GivenInputs given = read_given_inputs(graph, request);
  Plan plan{std::move(given.feeds)};
  for (auto& [input, feed] : plan.from_files) convert(feed, find_input(graph, input).dtype);
  for (const std::string& input : graph.inputs) {
    const graph::Value& declared = find_input(graph, input);
    if (declared.kind == graph::ValueKind::Other || declared.dtype == DType::Undefined) {
      throw InputError(
          fmt::format("input '{}' is neither a tensor nor a sequence of tensors, so it cannot be "
                      "fed; export it as a tensor",
                      input));
    }
  }
  plan.shapes = resolve_shapes(graph, given.shapes, request.dims, default_size,
                               request.default_sizes, request.known);
  for (const auto& [input, shape] : plan.shapes.by_input) {
    element_count(shape);
    if (find_input(graph, input).is_overridable && !plan.from_files.contains(input))
      throw InputError(fmt::format(
          "input '{}' has a default value; replace that with --input, not --shape", input));
  }
  return plan;
}

}  // namespace

std::optional<Tensor> converted_to(DType dtype, const Tensor& tensor) {
  if (tensor.dtype == dtype) return tensor;
  if (!has_element_access(tensor.dtype) || !has_element_access(dtype)) return std::nullopt;
  if (is_floating(tensor.dtype) && !is_floating(dtype)) return std::nullopt;
  Tensor converted = Tensor::zeros(dtype, tensor.shape);
  const TensorView from = tensor.view();
  const TensorView to = converted.view();
  for (int64_t i = 0, count = from.count(); i < count; ++i) {
    set_element(to, i, element(from, i));
    if (!is_floating(dtype) && element(to, i) != element(from, i)) return std::nullopt;
  }
  return converted;
}

void check_request(const graph::Graph& graph, const InputRequest& request) {
  plan_inputs(graph, request, 0);
}

Inputs make_inputs(const graph::Graph& graph, const InputRequest& request, int default_size) {
  Plan plan = plan_inputs(graph, request, default_size);
  Inputs inputs{{}, plan.shapes.defaulted_dims};
  const graph::Shapes inferred = graph::infer_shapes(graph, plan.shapes.by_input);
  require_memory(graph, inferred, request.gpu_bytes);
  Generator generator(graph, plan.shapes, inferred, request);
  for (const std::string& input : graph.inputs) {
    if (auto file = plan.from_files.extract(input)) {
      inputs.feeds.push_back(std::move(file.mapped()));
      continue;
    }
    const graph::Value& declared = find_input(graph, input);
    Feed& feed = inputs.feeds.emplace_back(
        Feed{input, Tensor::zeros(declared.dtype, plan.shapes.by_input.at(input)),
             declared.kind == graph::ValueKind::Sequence});
    if (declared.dtype == DType::String) {
      feed.word = word_for(graph, input);
      feed.source = fmt::format("the word \"{}\"", feed.word);
    } else {
      feed.source = generator.fill(input, feed.tensor.view());
    }
  }
  for (auto& [input, overriding] : plan.from_files) inputs.feeds.push_back(std::move(overriding));
  return inputs;
}

std::string format_dims(const std::map<std::string, int64_t>& dims) {
  std::vector<std::string> settings;
  for (const auto& [name, length] : dims) settings.push_back(fmt::format("{}={}", name, length));
  return listed(settings, 8);
}

}  // namespace ortdiag::inputs
