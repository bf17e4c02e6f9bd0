#include "ortdiag/timeline/profile_events.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <unordered_map>

#include "event_stream.hpp"
#include "ortdiag/core/error.hpp"

namespace ortdiag::timeline {
namespace {

using simdjson::dom::element;
using simdjson::dom::object;

constexpr size_t kMostEvents = 50'000'000;
constexpr size_t kMostNames = 1'000'000;
constexpr size_t kMostThreads = 65'535;
constexpr double kLatestTime = 1e17;
constexpr std::string_view kNodeSuffix = "_kernel_time";

std::string_view text(simdjson::simdjson_result<element> value) {
  std::string_view result;
  return value.get(result) == simdjson::SUCCESS ? result : "";
}

// ONNX Runtime writes sizes as strings, and other tools write them back as numbers.
std::optional<double> number(simdjson::simdjson_result<element> value) {
  double result = 0;
  if (value.get(result) == simdjson::SUCCESS) return result;
  const std::string_view digits = text(value);
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), result);
  return error == std::errc() && end == digits.end() && std::isfinite(result)
             ? std::optional(result)
             : std::nullopt;
}

// A list such as [{"float": [4, 4]}]. Its storage serves every event.
class TensorList {
 public:
  std::span<const TensorView> read(simdjson::simdjson_result<element> value) {
    views_.clear();
    simdjson::dom::array entries;
    if (value.get(entries) != simdjson::SUCCESS) return {};
    shapes_.resize(std::max(shapes_.size(), entries.size()));
    for (const element entry : entries) {
      object tensor;
      simdjson::dom::array dims;
      if (entry.get(tensor) != simdjson::SUCCESS || tensor.size() != 1 ||
          tensor.begin().value().get(dims) != simdjson::SUCCESS)
        return {};
      Shape& shape = shapes_[views_.size()];
      shape.clear();
      for (const element dim : dims) {
        constexpr double kLongest = 1e15;
        shape.push_back(
            static_cast<int64_t>(std::clamp(number(element(dim)).value_or(0), 0.0, kLongest)));
      }
      views_.push_back({dtype_from_name(tensor.begin().key()).value_or(DType::Undefined), shape});
    }
    return views_;
  }

 private:
  std::vector<Shape> shapes_;
  std::vector<TensorView> views_;
};

Shaped first_of(std::span<const TensorView> tensors) {
  return tensors.empty() ? Shaped() : Shaped{tensors[0].dtype, to_shape(tensors[0].shape)};
}

bool is_tiny(const TensorView& tensor) {
  constexpr int64_t kMostElements = 100;
  return tensor.rank() <= 2 && tensor.count() <= kMostElements;
}

graph::Work count_known_work(const KnownNode& known, std::span<const TensorView> listed,
                             std::span<const TensorView> outputs) {
  const std::vector<std::string>& names = known.node->inputs;
  const graph::Constant* weights = known.graph->constant(known.node->input(1));
  const bool lacks_one = std::ssize(listed) < std::ssize(names) - std::ranges::count(names, "");
  std::vector<TensorView> inputs(listed.begin(), listed.end());
  if (weights && lacks_one && !inputs.empty()) {
    const bool is_listed =
        inputs.size() > 1 && std::ranges::equal(inputs[1].shape, weights->shape());
    if (!is_listed) inputs.insert(inputs.begin() + 1, {weights->dtype(), weights->shape()});
  }
  return graph::count_work(known.node->op, inputs, outputs);
}

class Reader {
 public:
  Reader(const std::filesystem::path& file, const NodeLookup& look_up)
      : file_(file), stream_(file), look_up_(look_up) {}

  ProfileEvents read() && {
    while (const std::optional<object> event = stream_.next()) {
      const std::string_view category = text((*event)["cat"]);
      const std::string_view name = text((*event)["name"]);
      if (category == "Kernel") {
        add_kernel(*event, name);
      } else if (name.ends_with(kNodeSuffix)) {
        add_node(*event, name.substr(0, name.size() - kNodeSuffix.size()));
      } else if (category != "Api") {
        follows_node_ = false;
        if (name == "model_run")
          events_.runs.push_back({time(*event, "ts"), time(*event, "dur"), thread(*event)});
      }
      limit(events_.nodes.size() + events_.kernels.size() + events_.runs.size(), kMostEvents,
            "events");
    }
    events_.is_truncated = stream_.is_truncated();
    return std::move(events_);
  }

 private:
  // A node mostly works on the sizes that it had before, which need not be read again.
  struct LastCall {
    double input_bytes = -1;
    // A portrait has the bytes of a landscape, but needs another plan.
    bool is_convolution = false;
    NodeEvent event{};
  };

  void limit(size_t count, size_t most, const char* what) const {
    if (count > most)
      throw InputError(fmt::format("{} has more than {} {}, which is the limit; profile less",
                                   file_.string(), most, what));
  }

  double time(const object& event, const char* key) const {
    const std::optional<double> value = number(event[key]);
    if (!value || std::abs(*value) > kLatestTime || (*value < 0 && key[0] == 'd'))
      stream_.fail(fmt::format("has no valid \"{}\"", key));
    return *value;
  }

  uint16_t thread(const object& event) {
    const double id = number(event["tid"]).value_or(0);
    const auto [entry, is_new] = threads_.try_emplace(id, threads_.size());
    if (is_new) events_.thread_ids.push_back(id);
    limit(threads_.size(), kMostThreads, "threads");
    return static_cast<uint16_t>(entry->second);
  }

  uint32_t intern(std::string_view name) {
    const auto [entry, is_new] = text_indices_.try_emplace(key_.assign(name), events_.texts.size());
    if (is_new) events_.texts.emplace_back(name);
    limit(events_.texts.size(), kMostNames, "names");
    return entry->second;
  }

  uint32_t site(std::string_view name, const object& arguments) {
    const std::string_view op_type = text(arguments["op_name"]);
    std::string_view provider = text(arguments["provider"]);
    if (provider == "CudaPluginExecutionProvider") provider = "CUDAExecutionProvider";
    const double index = number(arguments["node_index"]).value_or(0);
    key_.assign(name).append(1, '\0').append(op_type).append(provider);
    key_.append(reinterpret_cast<const char*>(&index), sizeof index);
    const auto [entry, is_new] = site_indices_.try_emplace(key_, events_.sites.size());
    if (!is_new) return entry->second;

    if (op_type.empty()) stream_.fail("has no \"op_name\"");
    if (provider.empty())
      stream_.fail("names no \"provider\", as in the earliest releases of ONNX Runtime");
    constexpr std::array kProviders{"CPUExecutionProvider", "CUDAExecutionProvider",
                                    "TensorrtExecutionProvider", "NvTensorRTRTXExecutionProvider"};
    if (std::ranges::find(kProviders, provider) == kProviders.end()) {
      throw InputError(
          fmt::format("{} has nodes on {:.80}; profile a session on CUDAExecutionProvider",
                      file_.string(), provider));
    }
    events_.sites.push_back({std::string(name), std::string(op_type), std::string(provider)});
    last_calls_.emplace_back();
    limit(events_.sites.size(), kMostNames, "nodes");
    return entry->second;
  }

  void add_node(const object& event, std::string_view name) {
    object arguments;
    if (event["args"].get(arguments) != simdjson::SUCCESS) stream_.fail("has no \"args\"");
    const uint32_t index = site(name, arguments);
    LastCall& last = last_calls_[index];
    const double input_bytes = number(arguments["activation_size"]).value_or(0);
    const double output_bytes =
        std::clamp(number(arguments["output_size"]).value_or(0), 0.0, kLatestTime);
    if (input_bytes != last.input_bytes || output_bytes != last.event.output_bytes ||
        last.is_convolution) {
      NodeSite& node = events_.sites[index];
      const std::optional<KnownNode> known = look_up_ ? look_up_(node.name) : std::nullopt;
      const Operation plain{.type = node.op_type};
      const auto inputs = inputs_.read(arguments["input_type_shape"]);
      const auto outputs = outputs_.read(arguments["output_type_shape"]);
      if (last.input_bytes < 0)
        std::tie(node.input, node.output) = std::pair(first_of(inputs), first_of(outputs));
      const bool is_heavy = plain.is(Trait::Convolution) || plain.is(Trait::MatrixProduct);
      last = {input_bytes,
              plain.is(Trait::Convolution),
              {.output_bytes = output_bytes,
               .work = known ? count_known_work(*known, inputs, outputs)
                             : graph::count_work(plain, inputs, outputs),
               .site = index,
               .input_shape =
                   is_heavy && !inputs.empty() ? intern(format_shape(inputs[0].shape)) : kNoShape,
               .has_only_tiny_tensors = !outputs.empty() && std::ranges::all_of(inputs, is_tiny) &&
                                        std::ranges::all_of(outputs, is_tiny)}};
    }
    NodeEvent& added = events_.nodes.emplace_back(last.event);
    added.begin = time(event, "ts");
    added.duration = time(event, "dur");
    added.thread = thread(event);
    follows_node_ = true;
  }

  void add_kernel(const object& event, std::string_view name) {
    std::string_view node = text(event["args"]["parent_name"]);
    // The CUDA provider's plugin has its own word for it.
    if (node.empty()) node = text(event["args"]["ort_event_name"]);
    node = node.ends_with(kNodeSuffix) ? node.substr(0, node.size() - kNodeSuffix.size()) : "";
    const double begin = time(event, "ts");
    const bool follows_its_node =
        follows_node_ && events_.sites[events_.nodes.back().site].name == node;
    events_.kernels.push_back({begin, time(event, "dur"),
                               follows_its_node ? events_.nodes.back().begin : begin, intern(name),
                               intern(node)});
  }

  std::filesystem::path file_;
  EventStream stream_;
  const NodeLookup& look_up_;
  ProfileEvents events_;
  std::unordered_map<std::string, uint32_t> site_indices_;
  std::unordered_map<std::string, uint32_t> text_indices_;
  std::unordered_map<double, size_t> threads_;
  std::vector<LastCall> last_calls_;
  std::string key_;
  TensorList inputs_;
  TensorList outputs_;
  bool follows_node_ = false;
};

}  // namespace

ProfileEvents read_events(const std::filesystem::path& file, const NodeLookup& look_up) {
  return Reader(file, look_up).read();
}

}  // namespace ortdiag::timeline
