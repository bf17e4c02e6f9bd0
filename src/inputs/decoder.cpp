#include "ortdiag/inputs/decoder.hpp"

#include <algorithm>

#include "ortdiag/inputs/cache.hpp"

namespace ortdiag::inputs {
namespace {

using graph::InputAxis;

constexpr int64_t kUsualPrompt = 128;
// Optimum's merged decoders hold both kinds of step, in the branches of an If.
constexpr const char* kCacheFlag = "use_cache_branch";

struct TokenAxes {
  std::vector<InputAxis> past;
  std::vector<InputAxis> added;
  std::vector<InputAxis> total;
};

std::vector<graph::Dim> declared_dims(const graph::Graph& graph, const std::string& input) {
  return graph.value(input)->shape.value_or(std::vector<graph::Dim>());
}

TokenAxes find_token_axes(const graph::Graph& graph, const std::vector<CacheTensor>& cache) {
  TokenAxes axes;
  for (const std::string& input : graph.inputs) {
    const std::vector<graph::Dim> dims = declared_dims(graph, input);
    if (is_of_encoder(input) || dims.size() < 2) continue;
    if (std::ranges::count(cache, input, &CacheTensor::input) > 0) {
      // The last axis is the size of a head.
      const size_t axis = dims.size() - 2;
      if (axis > 0 && !dims[axis].length) axes.past.push_back({input, axis});
    } else if (dims.size() <= 3 && !dims[1].length) {
      const bool is_mask = input.find("mask") != std::string::npos;
      auto& list = is_mask ? axes.total : axes.added;
      list.push_back({input, 1});
    }
  }
  return axes;
}

class StepFinder {
 public:
  StepFinder(const graph::Graph& graph, TokenAxes axes) : graph_(graph), axes_(std::move(axes)) {}

  DecoderSteps find(const InputRequest& request) const {
    const int64_t past = given(request, axes_.past).value_or(kUsualPrompt);
    const int64_t added = given(request, axes_.added).value_or(1);
    DecoderSteps steps{.usual = with_defaults(request, added, past),
                       .decode = step(request, 1, past)};
    if (!axes_.added.empty())
      steps.prefill = step(request, added > 1 ? added : std::max<int64_t>(past, 1), 0);
    return steps;
  }

 private:
  std::optional<int64_t> given(const InputRequest& request,
                               const std::vector<InputAxis>& axes) const {
    for (const InputAxis& axis : axes) {
      const auto size = request.dims.find(graph::label_of(graph_, axis));
      if (size != request.dims.end()) return size->second;
    }
    return std::nullopt;
  }

  // Where a mask's axis has the name of the tokens', theirs holds.
  InputRequest with_defaults(InputRequest request, int64_t added, int64_t past) const {
    for (const auto& [axes, size] :
         {std::pair(&axes_.total, past + added), {&axes_.past, past}, {&axes_.added, added}}) {
      for (const InputAxis& axis : *axes)
        request.known.by_label[graph::label_of(graph_, axis)] = size;
    }
    if (graph_.inputs.contains(kCacheFlag)) request.fills[kCacheFlag] = {past > 0 ? 1.0 : 0.0};
    return request;
  }

  DecoderStep step(const InputRequest& request, int64_t added, int64_t past) const {
    DecoderStep step{with_defaults(request, added, past), added, past};
    for (const auto& [label, size] : step.request.known.by_label) step.request.dims.erase(label);
    return step;
  }

  const graph::Graph& graph_;
  TokenAxes axes_;
};

}  // namespace

std::optional<DecoderSteps> find_decoder_steps(const graph::Graph& graph,
                                               const InputRequest& request) {
  if (request.has_files() || !request.shapes.empty()) return std::nullopt;
  const std::vector<CacheTensor> cache = find_cache(graph);
  TokenAxes axes = find_token_axes(graph, cache);
  if (axes.past.empty()) return std::nullopt;
  DecoderSteps steps = StepFinder(graph, std::move(axes)).find(request);

  std::vector<std::string> cached = find_fixed_inputs(graph, cache);
  for (const CacheTensor& tensor : cache) cached.push_back(tensor.input);
  for (const auto& [input, shape] : size_inputs(graph, steps.decode.request).shapes) {
    if (std::ranges::count(cached, input) == 0) continue;
    steps.cache_bytes +=
        static_cast<double>(element_count(shape)) * bits(graph.value(input)->dtype) / 8;
  }
  return steps;
}

InputRequest at_usual_step(const graph::Graph& graph, const InputRequest& request) {
  const std::optional<DecoderSteps> steps = find_decoder_steps(graph, request);
  return steps ? steps->usual : request;
}

}  // namespace ortdiag::inputs
