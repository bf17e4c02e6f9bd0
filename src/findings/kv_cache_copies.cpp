#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include <map>
#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

using timeline::CopyKind;

struct State {
  std::string input;
  std::string output;
};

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
  const std::optional<NodeId> producer = graph.producer(output);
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

// The keys and values of cross-attention, which are computed once, from the encoder's result.
bool is_of_encoder(const std::string& name) {
  return name.find("encoder") != std::string::npos || name.find("cross") != std::string::npos;
}

// The encoder's cache, where it is an input on every step and never an output.
std::vector<std::string> find_fixed_inputs(const graph::Graph& graph,
                                           const std::vector<State>& states) {
  std::vector<std::string> fixed;
  for (const std::string& input : graph.inputs) {
    const bool is_paired = std::ranges::count(states, input, &State::input) > 0;
    if (!is_paired && input.starts_with("past") && is_of_encoder(input)) fixed.push_back(input);
  }
  return fixed;
}

std::vector<State> find_states(const graph::Graph& graph) {
  std::set<std::string> unpaired(graph.inputs.begin(), graph.inputs.end());
  std::unordered_map<std::string, std::string> by_stem;
  for (const std::string& input : graph.inputs) {
    if (const std::string stem = without("/" + input, {"past_key_values", "past"}); !stem.empty())
      by_stem[stem] = input;
  }
  std::vector<State> states;
  for (const std::string& output : graph.outputs) {
    const auto named = by_stem.find(without("/" + output, {"present_key_values", "present"}));
    const std::string input =
        named != by_stem.end() ? named->second : extended_input(graph, output, unpaired);
    if (unpaired.erase(input) > 0) states.push_back({input, output});
  }
  return states;
}

// The entries of a Python dictionary from each output to its input.
std::string pairing_code(const graph::Graph& graph, const std::vector<State>& states) {
  constexpr std::string_view kPresent = "present";
  const auto is_present = [&](const std::string& output) { return output.starts_with(kPresent); };
  const bool pairs_all = std::ranges::count_if(graph.outputs, is_present) == std::ssize(states);
  for (const std::string past : {"past_key_values", "past"}) {
    const bool is_regular = std::ranges::all_of(states, [&](const State& state) {
      return state.output.starts_with(kPresent) &&
             state.input == past + state.output.substr(kPresent.size());
    });
    if (!is_regular || !pairs_all) continue;
    return fmt::format(
        "        output.name: output.name.replace(\"present\", \"{0}\", 1)\n"
        "        for output in session.get_outputs() if output.name.startswith(\"present\")\n",
        past);
  }
  std::string pairs;
  for (const State& state : states)
    pairs +=
        fmt::format("        {}: {},\n", python_literal(state.output), python_literal(state.input));
  return pairs;
}

std::string decoding_code(const graph::Graph& graph, const std::vector<State>& states) {
  std::string code = "    past_of = {\n" + pairing_code(graph, states) + R"(    }
    names = [output.name for output in session.get_outputs()]
    binding = session.io_binding()
    def step(feeds):  # every input at first, and then only those that change, without the cache
        for name, array in feeds.items():
            binding.bind_cpu_input(name, array)  # it stays on the GPU until it is bound again
        for name in names:  # anew, since the cache grows
            binding.bind_output(name, "cuda" if name in past_of else "cpu")
        session.run_with_iobinding(binding)
        results = dict(zip(names, binding.get_outputs()))
        for name, past in list(past_of.items()):
            binding.bind_ortvalue_input(past, results.pop(name))
)";
  if (std::ranges::any_of(states, is_of_encoder, &State::input)) {
    code +=
        R"(            if "encoder" in past or "cross" in past:  # later steps give only placeholders for these
                del past_of[name]
)";
  }
  return code + "        return {name: value.numpy() for name, value in results.items()}";
}

void check_kv_cache_copies(const Evidence& evidence, Findings& findings) {
  const std::vector<State> states = find_states(evidence.original);
  if (states.empty()) return;
  const std::vector<std::string> fixed = find_fixed_inputs(evidence.original, states);
  std::set<std::string> tensors(fixed.begin(), fixed.end());
  for (const State& state : states) tensors.insert({state.input, state.output});
  double uploaded = 0;
  double downloaded = 0;
  double of_encoder = 0;
  bool is_copied = false;
  for (const timeline::Copy& copy : evidence.survey.copies) {
    const std::string tensor = copy.tensor.value_or("");
    if ((copy.kind != CopyKind::Input && copy.kind != CopyKind::Output) ||
        !tensors.contains(tensor))
      continue;
    is_copied = true;
    (copy.to_device ? uploaded : downloaded) += static_cast<double>(copy.total_bytes);
    if (copy.to_device && is_of_encoder(tensor))
      of_encoder += static_cast<double>(copy.total_bytes);
  }
  if (!is_copied) return;
  std::string message = fmt::format(
      "The key-value cache ({}, from {} to {}) goes to the host and back for every token{}, and "
      "more as the sequence grows.",
      counted(std::ssize(states) + std::ssize(fixed), "tensor"), quoted(states[0].input),
      quoted(states[0].output),
      downloaded > 0 ? fmt::format(": {} up and {} down at this length", format_bytes(uploaded),
                                   format_bytes(downloaded))
                     : "");
  if (of_encoder > 0)
    message += fmt::format(" The encoder's part, {} of the upload, never changes.",
                           format_bytes(of_encoder));
  constexpr double kLargeCache = 1e6;
  add(findings, kKvCacheCopies,
      uploaded + downloaded >= kLargeCache ? Severity::Warning : Severity::Info, {}, message,
      "Keep the cache on the GPU: bind each step's outputs as the next step's inputs.\n" +
          decoding_code(evidence.original, states));
}

}  // namespace

const Rule kKvCacheCopies{
    .about =
        {.code = "kv-cache-copies",
         .title = "A key-value cache that crosses the bus for every token",
         .finds =
             "Copied inputs and outputs that pair up as past and present, by their names or "
             "because "
             "the output extends the input. A warning from 1 MB on. `io-copies` counts their time.",
         .matters =
             "`session.run` downloads the whole cache after each step and uploads it before the "
             "next, though the host never reads it. The bytes per token grow with the sequence, "
             "and soon cost more than the model.",
         .remedy = "Use IOBinding, leave the present tensors on the GPU, and bind them as the next "
                   "step's past. Optimum does so with `use_io_binding=True`."},
    .needs = Needs::Edges,
    .check = check_kv_cache_copies};

}  // namespace ortdiag::findings
