#include "ortdiag/inputs/cache.hpp"

#include <algorithm>
#include <set>

namespace ortdiag::inputs {
namespace {

std::string without(std::string name, std::initializer_list<std::string_view> words) {
  for (const std::string_view word : words) {
    if (const size_t at = name.find(word); at != std::string::npos)
      return name.erase(at, word.size());
  }
  return "";
}

// The input that an output extends: by a Concat, or inside an attention operator, whose caches come
// in order.
std::string extended_input(const graph::Graph& graph, const std::string& output,
                           const std::set<std::string>& unpaired) {
  const std::optional<graph::NodeId> producer = graph.producer(output);
  if (!producer) return "";
  const graph::Node& node = graph.node(*producer);
  if (node.op.is("Concat") && node.inputs.size() == 2 && graph.producer(node.input(1))) {
    const graph::Value* past = graph.value(node.input(0));
    // Nothing else reads a cache's data, unlike an image that is joined to its features.
    const auto only_appends = [&](const graph::Use& use) {
      return use.node == *producer || graph.node(use.node).op.is("Shape");
    };
    const bool is_cache = unpaired.contains(node.input(0)) && past && past->shape &&
                          past->shape->size() > 3 &&
                          std::ranges::all_of(graph.uses(node.input(0)), only_appends);
    return is_cache ? node.input(0) : "";
  }
  // By op type: the input that the second output extends.
  static const std::map<std::string_view, size_t> kFirstPast{{"Attention", 4},
                                                             {"DecoderMaskedMultiHeadAttention", 5},
                                                             {"DecoderMaskedSelfAttention", 4},
                                                             {"GroupQueryAttention", 3},
                                                             {"MultiHeadAttention", 6},
                                                             {"QAttention", 8},
                                                             {"SparseAttention", 3}};
  const auto first_past = kFirstPast.find(node.op.type);
  if (first_past == kFirstPast.end()) return "";
  if (output == node.output(1)) return node.input(first_past->second);
  return output == node.output(2) ? node.input(first_past->second + 1) : "";
}

}  // namespace

bool is_of_encoder(const std::string& name) {
  return name.find("encoder") != std::string::npos || name.find("cross") != std::string::npos;
}

std::vector<std::string> find_fixed_inputs(const graph::Graph& graph,
                                           const std::vector<CacheTensor>& states) {
  std::vector<std::string> fixed;
  for (const std::string& input : graph.inputs) {
    const bool is_paired = std::ranges::count(states, input, &CacheTensor::input) > 0;
    if (!is_paired && input.starts_with("past") && is_of_encoder(input)) fixed.push_back(input);
  }
  return fixed;
}

std::vector<CacheTensor> find_cache(const graph::Graph& graph) {
  std::set<std::string> unpaired(graph.inputs.begin(), graph.inputs.end());
  std::unordered_map<std::string, std::string> by_stem;
  for (const std::string& input : graph.inputs) {
    if (const std::string stem = without("/" + input, {"past_key_values", "past"}); !stem.empty())
      by_stem[stem] = input;
  }
  std::vector<CacheTensor> states;
  for (const std::string& output : graph.outputs) {
    const auto named = by_stem.find(without("/" + output, {"present_key_values", "present"}));
    const std::string input =
        named != by_stem.end() ? named->second : extended_input(graph, output, unpaired);
    if (unpaired.erase(input) > 0) states.push_back({input, output});
  }
  return states;
}

}  // namespace ortdiag::inputs
