#include "ortdiag/findings/snippets.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "ortdiag/core/text.hpp"
#include "ortdiag/inputs/cache.hpp"

namespace ortdiag::findings {
namespace {

using inputs::CacheTensor;
using timeline::CopyKind;

// Past this many inputs and outputs, loops are clearer than a line for each.
constexpr size_t kMostSpelledOut = 6;

// The entries of a Python dictionary from each output to its input.
std::string listed_pairs(const std::vector<CacheTensor>& states) {
  std::string pairs;
  for (const CacheTensor& state : states)
    pairs +=
        fmt::format("        {}: {},\n", python_literal(state.output), python_literal(state.input));
  return pairs;
}

// The same, as a rule if the names follow one.
std::string pairing_code(const graph::Graph& graph, const std::vector<CacheTensor>& states) {
  constexpr std::string_view kPresent = "present";
  const auto is_present = [&](const std::string& output) { return output.starts_with(kPresent); };
  const bool pairs_all = std::ranges::count_if(graph.outputs, is_present) == std::ssize(states);
  for (const std::string past : {"past_key_values", "past"}) {
    const bool is_regular = std::ranges::all_of(states, [&](const CacheTensor& state) {
      return state.output.starts_with(kPresent) &&
             state.input == past + state.output.substr(kPresent.size());
    });
    if (!is_regular || !pairs_all) continue;
    return fmt::format(
        "        output.name: output.name.replace(\"present\", \"{0}\", 1)\n"
        "        for output in session.get_outputs() if output.name.startswith(\"present\")\n",
        past);
  }
  return listed_pairs(states);
}

std::string stepping_code(const std::string& pairs, const std::vector<CacheTensor>& states) {
  std::string code = "    past_of = {\n" + pairs + R"(    }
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
  if (std::ranges::any_of(states, inputs::is_of_encoder, &CacheTensor::input)) {
    code +=
        R"(            if "encoder" in past or "cross" in past:  # later steps give only placeholders for these
                del past_of[name]
)";
  }
  return code + "        return {name: value.numpy() for name, value in results.items()}";
}

}  // namespace

std::string session_code(const std::string& path,
                         const std::map<std::string, std::string>& provider_options) {
  std::vector<std::string> settings;
  for (const auto& [key, value] : provider_options)
    settings.push_back(python_literal(key) + ": " + python_literal(value));
  std::string provider = python_literal("CUDAExecutionProvider");
  if (!settings.empty())
    provider = fmt::format("({}, {{{}}})", provider, fmt::join(settings, ", "));
  return fmt::format("    session = ort.InferenceSession({}, providers=[{}])", path, provider);
}

std::string binding_code(const Evidence& evidence) {
  std::string code = "    binding = session.io_binding()\n";
  const char* run =
      "    session.run_with_iobinding(binding)  # binding.get_outputs() are still on the GPU";
  const bool has_unnamed = std::ranges::any_of(evidence.sized_run.copies, [](const auto& copy) {
    return (copy.kind == CopyKind::Input || copy.kind == CopyKind::Output) && !copy.tensor;
  });
  if (has_unnamed || evidence.seen.inputs.empty() ||
      evidence.seen.inputs.size() + evidence.graph().outputs.size() > kMostSpelledOut) {
    return code +
           "    for name, array in feeds.items():\n"
           "        binding.bind_ortvalue_input(name, ort.OrtValue.ortvalue_from_numpy(array, "
           "\"cuda\", 0))\n"
           "    for output in session.get_outputs():\n"
           "        binding.bind_output(output.name, \"cuda\")\n" +
           run;
  }
  const auto is_copied = [&](CopyKind kind, const std::string& name) {
    return std::ranges::any_of(evidence.sized_run.copies, [&](const auto& copy) {
      return copy.kind == kind && copy.tensor == name;
    });
  };
  for (const observation::Input& input : evidence.seen.inputs) {
    const std::string name = python_literal(input.name);
    code += is_copied(CopyKind::Input, input.name)
                ? fmt::format(
                      "    binding.bind_ortvalue_input({0}, "
                      "ort.OrtValue.ortvalue_from_numpy(feeds[{0}], \"cuda\", 0))\n",
                      name)
                : fmt::format("    binding.bind_cpu_input({0}, feeds[{0}])\n", name);
  }
  for (const std::string& output : evidence.graph().outputs) {
    code += fmt::format("    binding.bind_output({}, \"{}\")\n", python_literal(output),
                        is_copied(CopyKind::Output, output) ? "cuda" : "cpu");
  }
  return code + run;
}

// A replay reads and writes the addresses that were captured, so new inputs are copied into the
// old.
std::string replay_code(bool keeps_outputs_on_gpu) {
  const std::string code = R"(    binding = session.io_binding()
    on_gpu = {name: ort.OrtValue.ortvalue_from_numpy(array, "cuda", 0) for name, array in feeds.items()}
    for name, value in on_gpu.items():
        binding.bind_ortvalue_input(name, value)
    for output in session.get_outputs():
        binding.bind_output(output.name, "cuda")
    def run(feeds):  # always at the first shapes; leave out what is in on_gpu already
        for name, array in feeds.items():
            on_gpu[name].update_inplace(array)
        session.run_with_iobinding(binding)
        return binding.)";
  return code + (keeps_outputs_on_gpu ? "get_outputs()  # on the GPU, until the next run"
                                      : "copy_outputs_to_cpu()");
}

std::string decoding_code(const graph::Graph& graph) {
  const std::vector<CacheTensor> states = inputs::find_cache(graph);
  return stepping_code(pairing_code(graph, states), states);
}

std::string feedback_code(const std::vector<CacheTensor>& states) {
  return stepping_code(listed_pairs(states), states);
}

std::string handover_code(const std::vector<CacheTensor>& tensors) {
  return "    input_of = {\n" + listed_pairs(tensors) + R"(    }
    def run_both(first, first_feeds, second, second_feeds):  # two sessions, and their other inputs
        bindings = first.io_binding(), second.io_binding()
        for binding, feeds in zip(bindings, (first_feeds, second_feeds)):
            for name, array in feeds.items():
                binding.bind_cpu_input(name, array)
        for name in input_of:
            bindings[0].bind_output(name, "cuda")
        first.run_with_iobinding(bindings[0])
        for name, value in zip(input_of.values(), bindings[0].get_outputs()):
            bindings[1].bind_ortvalue_input(name, value)
        for output in second.get_outputs():
            bindings[1].bind_output(output.name, "cpu")
        second.run_with_iobinding(bindings[1])
        return bindings[1].copy_outputs_to_cpu())";
}

}  // namespace ortdiag::findings
