#include "input_shapes.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "assumed_dims.hpp"
#include "forced_sizes.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/inputs/input_sizes.hpp"

namespace ortdiag::inputs {
namespace {

using graph::Dim;

// `--dim batch=8` works on a model whose exporter gave the first axis another name, or none.
constexpr const char* kBatch = "batch";

std::string label(const std::string& input, size_t axis, const Dim& dim) {
  return dim.symbol.empty() || dim.symbol == "?" ? fmt::format("{}[{}]", input, axis) : dim.symbol;
}

std::string declared(const std::vector<Dim>& dims) {
  std::vector<std::string> parts;
  parts.reserve(dims.size());
  for (const Dim& dim : dims)
    parts.push_back(dim.length ? std::to_string(*dim.length)
                               : (dim.symbol.empty() ? "?" : dim.symbol));
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

bool mentions(const std::string& text, std::initializer_list<const char*> words) {
  return std::ranges::any_of(words, [lower = lowercase(text)](const char* word) {
    return lower.find(word) != std::string::npos;
  });
}

// What a dimension's own name says of it. PyTorch names an unnamed one after its input, which says
// nothing.
std::string hint_of(const Dim& dim) {
  return dim.symbol.find("_dynamic_axes_") == std::string::npos ? dim.symbol : "";
}

struct OpenDim {
  std::string input;
  std::string label;
  std::string hint;
  size_t axis;
  const std::vector<Dim>* shape;
  std::optional<int64_t> expected;  // By the first layer's weights.
  bool is_audio;

  bool is_batch() const {
    if (mentions(hint, {"batch"})) return true;
    return axis == 0 &&
           !mentions(hint, {"seq", "len", "time", "height", "width", "frame", "token", "sample"});
  }
};

// A matrix product fixes the last axis, whatever the rank.
std::optional<int64_t> expected_length(const std::vector<Dim>& assumed, size_t axis, size_t rank) {
  if (assumed.size() == rank) return assumed[axis].length;
  return axis + 1 == rank && !assumed.empty() ? assumed.back().length : std::nullopt;
}

bool is_audio(const graph::Graph& graph, const std::string& input, const std::vector<Dim>& dims,
              size_t axis) {
  if (!is_floating(graph.value(input)->dtype) || dims.size() > 3) return false;
  return is_waveform(graph, input) ||
         (dims.size() <= 2 && mentions(label(input, axis, dims[axis]), {"sample", "audio"}));
}

// Image sides divide by 32, as networks with strides need.
int64_t default_length(const OpenDim& dim, int size) {
  constexpr std::array<int64_t, kDefaultSizeCount> kSequence{128, 16, 1};
  constexpr std::array<int64_t, kDefaultSizeCount> kImage{224, 256, 64};
  constexpr std::array<int64_t, kDefaultSizeCount> kVolume{64, 32, 16};
  constexpr std::array<int64_t, kDefaultSizeCount> kAudio{16000, 512, 1};
  const size_t rank = dim.shape->size();
  if (dim.expected) return *dim.expected;
  if (dim.is_batch()) return 1;
  if (mentions(dim.hint, {"channel"})) return 3;
  if (dim.is_audio) return kAudio.at(size);
  if (mentions(dim.hint, {"seq", "len", "token", "past"})) return kSequence.at(size);
  if (rank >= 5) return kVolume.at(size);
  if (rank == 4 || mentions(dim.hint, {"height", "width"})) return kImage.at(size);
  return kSequence.at(size);
}

std::optional<int64_t> known_image_size(const OpenDim& dim, const KnownSizes& known) {
  constexpr int64_t kMostChannels = 4;
  const bool is_channels_last = dim.shape->back().length.value_or(INT64_MAX) <= kMostChannels;
  const std::array channels_first{known.channels, known.height, known.width};
  const std::array channels_last{known.height, known.width, known.channels};
  return (is_channels_last ? channels_last : channels_first).at(dim.axis - 1);
}

std::optional<int64_t> known_length(const OpenDim& dim, const KnownSizes& known) {
  if (dim.expected || dim.is_batch()) return std::nullopt;
  if (mentions(dim.hint, {"height"})) return known.height;
  if (mentions(dim.hint, {"width"})) return known.width;
  if (mentions(dim.hint, {"encoder"}) && dim.input != "input_features") return known.encoder_length;
  const size_t rank = dim.shape->size();
  if (rank == 3 && dim.axis > 0 && dim.input == "input_features")
    return dim.axis == 1 ? known.mel_bins : known.frames;
  if (mentions(dim.hint, {"seq", "len", "token", "past"})) {
    const bool is_too_long = known.longest_sequence.value_or(INT64_MAX) < default_length(dim, 0);
    return is_too_long && !dim.is_audio ? known.longest_sequence : std::nullopt;
  }
  return rank == 4 && dim.axis > 0 ? known_image_size(dim, known) : std::nullopt;
}

int64_t varied_length(const OpenDim& dim, int64_t usual, int64_t ordinal, DefaultSizes defaults) {
  using Kind = DefaultSizes::Kind;
  if (defaults.kind == Kind::Usual || dim.expected || mentions(dim.hint, {"channel"})) return usual;
  if (defaults.kind == Kind::All)
    return dim.is_batch() && dim.shape->size() > 1 ? std::min<int64_t>(defaults.size, 2)
                                                   : defaults.size;
  if (dim.is_batch()) return usual + (defaults.kind == Kind::Odd ? 2 : 1);
  if (defaults.kind == Kind::Odd) return (usual | 1) + 4 + 2 * (ordinal % 4);
  const bool is_side =
      dim.shape->size() >= 4 && !mentions(dim.hint, {"seq", "len", "token", "past"});
  return usual + (is_side ? std::min<int64_t>(usual, 32) * (1 + ordinal % 2) : 3 + ordinal);
}

class Resolver {
 public:
  Resolver(const graph::Graph& graph, int default_size, DefaultSizes defaults,
           KnownSizes known = {})
      : graph_(graph), default_size_(default_size), defaults_(defaults), known_(std::move(known)) {
    for (const std::string& input : graph.inputs) {
      const graph::Value& value = find_input(graph, input);
      const std::vector<Dim> assumed = assumed_dims(graph, input);
      const std::vector<Dim>& dims = dims_[input] = value.shape.value_or(assumed);
      for (size_t axis = 0; axis < dims.size(); ++axis) {
        if (dims[axis].length) continue;
        first_with_label_.emplace(label(input, axis, dims[axis]), open_.size());
        open_.push_back({input, label(input, axis, dims[axis]), hint_of(dims[axis]), axis, &dims,
                         expected_length(assumed, axis, dims.size()),
                         is_audio(graph, input, dims, axis)});
      }
    }
  }

  std::vector<std::string> labels_meant_by(const std::string& name) const {
    if (find_open(name)) return {name};
    std::vector<std::string> labels;
    for (const OpenDim& dim : open_) {
      if (name == kBatch && dim.is_batch()) labels.push_back(dim.label);
    }
    return labels;
  }

  void set_dim(const std::string& name, int64_t length) {
    element_count({&length, 1});
    const std::vector<std::string> meant = labels_meant_by(name);
    for (const std::string& each : meant) lengths_[each] = length;
    if (!meant.empty()) return;
    std::set<std::string> labels;
    for (const OpenDim& dim : open_) labels.insert(dim.label);
    throw InputError(
        fmt::format("the model's inputs have no dynamic axis '{}'; {}", name,
                    labels.empty() ? "their shapes are fixed, so leave --dim out"
                                   : "choose from " + listed({labels.begin(), labels.end()}, 12)));
  }

  void set_shape(const std::string& input, const Shape& shape) {
    element_count(shape);
    result_.by_input[input] = shape;
    const std::optional<std::vector<Dim>>& dims = find_input(graph_, input).shape;
    if (!dims) return;
    const auto misfit = [&](const std::string& why) {
      return InputError(fmt::format("the shape {} does not fit input '{}', which is {}: {}",
                                    format_shape(shape), input, declared(*dims), why));
    };
    if (dims->size() != shape.size())
      throw misfit(fmt::format("give {}", counted(std::ssize(*dims), "size")));
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const Dim& dim = (*dims)[axis];
      if (dim.length && *dim.length != shape[axis])
        throw misfit(fmt::format("axis {} must be {}", axis, *dim.length));
      // ONNX Runtime lets two inputs disagree about a name, so only --dim is held against a shape.
      if (const auto set = lengths_.find(label(input, axis, dim));
          !dim.length && set != lengths_.end() && set->second != shape[axis]) {
        throw misfit(fmt::format("--dim sets {} to {}", set->first, set->second));
      }
      if (!dim.length) implied_.emplace(label(input, axis, dim), shape[axis]);
    }
  }

  std::map<graph::InputAxis, graph::SumOfAxes> relations() const {
    std::map<std::string, graph::InputAxis> first_of_name;
    for (const graph::InputAxis& open : graph::open_axes(graph_))
      first_of_name.try_emplace(graph::label_of(graph_, open), open);
    std::map<graph::InputAxis, graph::SumOfAxes> related;
    for (const graph::InputAxis& open : graph::open_axes(graph_)) {
      const std::string name = graph::label_of(graph_, open);
      const auto [past, present] = parts_of_total(name);
      if (past && first_of_name.contains(past->label) &&
          (!present || first_of_name.contains(present->label))) {
        related[open] = {{first_of_name.at(past->label)}, present ? 0 : 1};
        if (present) related[open].axes.push_back(first_of_name.at(present->label));
      } else if (first_of_name.at(name) != open) {
        related[open] = {{first_of_name.at(name)}};
      }
    }
    return related;
  }

  InputShapes finish() && {
    lengths_.merge(implied_);
    for (const std::string& input : graph_.inputs) {
      if (result_.by_input.contains(input)) continue;
      Shape& shape = result_.by_input[input];
      for (const Dim& dim : dims_.at(input))
        shape.push_back(dim.length ? *dim.length : length_of(label(input, shape.size(), dim)));
    }
    return std::move(result_);
  }

 private:
  const OpenDim* find_open(const std::string& name) const {
    const auto found = first_with_label_.find(name);
    return found == first_with_label_.end() ? nullptr : &open_[found->second];
  }

  int64_t length_of(const std::string& name) {
    if (const auto known = lengths_.find(name); known != lengths_.end()) return known->second;
    if (const auto known = known_.by_label.find(name); known != known_.by_label.end())
      return lengths_[name] = result_.defaulted_dims[name] = known->second;
    const std::optional<int64_t> sum = past_plus_present(name);
    const OpenDim& dim = *find_open(name);
    if (const std::optional<int64_t> forced =
            sum || dim.expected ? std::nullopt : forced_length(name))
      return lengths_[name] = result_.defaulted_dims[name] = *forced;
    int64_t length = sum ? *sum : default_length(dim, default_size_);
    if (!sum && default_size_ == 0) length = known_length(dim, known_).value_or(length);
    if (!sum) length = varied_length(dim, length, std::ssize(result_.defaulted_dims), defaults_);
    return lengths_[name] = result_.defaulted_dims[name] = length;
  }

  // Finding these takes a walk over the graph, which an axis with a telling name is spared.
  std::optional<int64_t> forced_length(const std::string& name) {
    const OpenDim& dim = *find_open(name);
    if (dim.is_batch() || mentions(dim.hint, {"seq", "past", "token", "height", "width"}))
      return std::nullopt;
    if (!forced_) {
      forced_.emplace();
      for (const auto& [place, length] : find_forced_sizes(graph_)) {
        const auto& [input, axis] = place;
        forced_->emplace(label(input, axis, dims_.at(input).at(axis)), length);
      }
    }
    const auto forced = forced_->find(name);
    return forced == forced_->end() ? std::nullopt : std::optional(forced->second);
  }

  std::optional<int64_t> past_plus_present(const std::string& name) {
    const auto [past, present] = parts_of_total(name);
    if (!past) return std::nullopt;
    return length_of(past->label) + (present ? length_of(present->label) : 1);
  }

  // A decoder's mask covers the cached tokens and the new ones, whether its exporter calls that
  // "total_length", "past + sequence" or "past + 1". The first is null for any other axis.
  std::pair<const OpenDim*, const OpenDim*> parts_of_total(const std::string& name) const {
    const auto is_sum = [](const std::string& text) { return mentions(text, {"total", "+"}); };
    const OpenDim* past = nullptr;
    const OpenDim* present = nullptr;
    if (!is_sum(find_open(name)->hint)) return {};
    for (const OpenDim& dim : open_) {
      if (is_sum(dim.hint) || dim.is_batch()) continue;
      const OpenDim*& slot =
          mentions(dim.hint, {"past", "cache"}) || dim.shape->size() == 4 ? past : present;
      if (!slot) slot = &dim;
    }
    return {past, present};
  }

  const graph::Graph& graph_;
  int default_size_;
  DefaultSizes defaults_;
  KnownSizes known_;
  std::map<std::string, std::vector<Dim>> dims_;
  std::vector<OpenDim> open_;
  std::unordered_map<std::string, size_t> first_with_label_;  // Indices into open_.
  std::map<std::string, int64_t> lengths_;
  std::map<std::string, int64_t> implied_;
  std::optional<std::map<std::string, int64_t>> forced_;  // By label.
  InputShapes result_;
};

}  // namespace

const graph::Value& find_input(const graph::Graph& graph, const std::string& name) {
  const graph::Value* value = graph.value(name);
  if (value && (value->is_overridable || graph.inputs.contains(name))) return *value;
  throw InputError(fmt::format(
      "the model has no input '{}'; {}", name,
      graph.inputs.empty() ? "it takes none" : "choose from " + listed(graph.inputs, 12)));
}

std::map<graph::InputAxis, graph::SumOfAxes> sizes_implied_by_names(const graph::Graph& graph) {
  return Resolver(graph, 0, {}).relations();
}

std::vector<std::string> batch_labels(const graph::Graph& graph) {
  return Resolver(graph, 0, {}).labels_meant_by(kBatch);
}

bool has_open_dim(const graph::Graph& graph, const std::string& name) {
  return !Resolver(graph, 0, {}).labels_meant_by(name).empty();
}

InputShapes resolve_shapes(const graph::Graph& graph, const std::map<std::string, Shape>& shapes,
                           const std::map<std::string, int64_t>& dims, int default_size,
                           DefaultSizes defaults, const KnownSizes& known) {
  Resolver resolver(graph, default_size, defaults, known);
  for (const auto& [name, length] : dims) resolver.set_dim(name, length);
  for (const auto& [input, shape] : shapes) resolver.set_shape(input, shape);
  return std::move(resolver).finish();
}

}  // namespace ortdiag::inputs
