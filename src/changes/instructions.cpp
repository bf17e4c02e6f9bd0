#include "ortdiag/changes/instructions.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "ortdiag/core/text.hpp"
#include "ortdiag/findings/snippets.hpp"
#include "ortdiag/graph/size_assumptions.hpp"
#include "ortdiag/inputs/cache.hpp"

namespace ortdiag::changes {
namespace {

bool has_cache(const graph::Graph& graph) { return !inputs::find_cache(graph).empty(); }

// So that the rewrite is judged and verified at the sizes that the gain is for.
std::vector<std::string> input_flags(const inputs::InputRequest& request) {
  std::vector<std::string> flags;
  const auto add = [&](const char* flag, const std::string& value) {
    flags.push_back(fmt::format("{} {}", flag, shell_word(value)));
  };
  for (const auto& [name, size] : request.dims) add("--dim", fmt::format("{}={}", name, size));
  for (const auto& [input, shape] : request.shapes)
    add("--shape", fmt::format("{}={}", input, fmt::join(shape, "x")));
  for (const auto& [input, file] : request.files) add("--input", input + "=" + file.string());
  for (const std::filesystem::path& files : request.file_sets) add("--input", files.string());
  return flags;
}

// To NumPy, "float" is float64.
std::string numpy_type(const std::string& dtype) {
  if (dtype == "bool") return dtype;
  return "np." + (dtype == "float" ? "float32" : dtype);
}

std::string feeds_code(const std::vector<observation::Input>& inputs) {
  std::string code = "    feeds = {  # put your own inputs here\n";
  for (const observation::Input& input : inputs) {
    code += fmt::format("        {}: np.ones([{}], {}),\n", python_literal(input.name),
                        fmt::join(input.shape, ", "), numpy_type(input.dtype));
  }
  return code + "    }";
}

std::string unindented(const std::string& snippet) {
  constexpr size_t kIndent = 4;
  std::string code;
  for (const auto line : std::views::split(snippet, '\n'))
    code += std::string(line.begin(), line.end()).substr(kIndent) + '\n';
  return code;
}

}  // namespace

std::string model_word(const std::string& model_path) {
  if (model_path.empty()) return "MODEL";
  return shell_word(model_path.starts_with('-') ? "./" + model_path : model_path);
}

std::string rewritten_path(const std::string& model_path) {
  return std::filesystem::path(model_path).replace_extension(".opt.onnx");
}

std::string title_of(const Change& change, const graph::Graph& graph) {
  std::vector<std::string> forms;
  for (const std::string& flag : change.rewrite_flags) {
    if (const passes::OptIn* opt_in = passes::find_opt_in(flag)) forms.emplace_back(opt_in->gives);
  }
  std::vector<std::string> actions;
  if (change.rewrites)
    actions.push_back(forms.empty() ? "rewrite the graph" : "rewrite with " + listed(forms));
  if (!change.release.empty()) actions.push_back("upgrade to ONNX Runtime " + change.release);
  for (const auto& [key, value] : change.provider_options)
    actions.push_back(key == kCudaGraphOption ? "replay as a CUDA graph"
                                              : fmt::format("set {}={}", key, value));
  if (change.binds)
    actions.emplace_back(has_cache(graph) ? "keep the cache on the GPU" : "use IOBinding");
  return fmt::to_string(fmt::join(actions, ", "));
}

std::vector<std::string> conditions_of(const Change& change, const graph::Graph& graph) {
  std::vector<std::string> conditions;
  if (needs_tolerance_off(change, graph)) {
    conditions.emplace_back("Results change: check them on real data.");
  } else if (change.tolerance() > 0) {
    conditions.emplace_back("Results change a little.");
  }
  if (change.replays() && !graph::open_axes(graph).empty())
    conditions.emplace_back("Shapes must stay fixed.");
  if (change.binds && !has_cache(graph)) conditions.emplace_back("Data must stay on the GPU.");
  return conditions;
}

bool needs_tolerance_off(const Change& change, const graph::Graph& graph) {
  const auto jumps = [](const graph::Node& node) { return node.op.is(Trait::Jumps); };
  return change.tolerance() > 0 && std::ranges::any_of(graph.nodes(), jumps);
}

std::string command_for(const Change& change, const Setting& setting) {
  if (!change.release.empty())
    return fmt::format("pip install 'onnxruntime-gpu=={}.*'", change.release);
  if (!change.rewrites) return "";
  std::vector<std::string> words{"ortdiag rewrite", model_word(setting.model_path)};
  std::ranges::copy(change.rewrite_flags, std::back_inserter(words));
  if (needs_tolerance_off(change, setting.graph)) words.emplace_back("--output-tolerance none");
  if (setting.release != placement::kDefaultRelease) words.push_back("--ort " + setting.release);
  if (!setting.card.empty()) words.push_back("--gpu " + shell_word(setting.card));
  std::ranges::move(input_flags(setting.request), std::back_inserter(words));
  return fmt::to_string(fmt::join(words, " "));
}

std::string code_for(const Ranked& ranked, const Setting& setting, const std::string& path) {
  const Change& change = ranked.change;
  const bool has_feeds = change.replays() || (change.binds && !has_cache(setting.graph));
  std::string code = has_feeds ? "import numpy as np\n" : "";
  // ONNX Runtime reads only the binary format.
  const bool is_text = !change.rewrites && graph::is_text_model(setting.model_path);
  if (is_text) code += "import onnx\n";
  code += "import onnxruntime as ort\n\n";
  const std::string model =
      is_text ? fmt::format("onnx.load({}, format=\"onnxtxt\").SerializeToString()", path) : path;
  code += unindented(findings::session_code(model, change.provider_options));
  if (has_feeds) code += unindented(feeds_code(setting.inputs));
  if (change.replays()) return code + unindented(findings::replay_code(change.binds));
  return change.binds ? code + unindented(ranked.binding_code) : code;
}

}  // namespace ortdiag::changes
