#include "run_pass.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <regex>

#include "jobs/services.hpp"
#include "ortdiag/graph/export.hpp"
#include "ortdiag/inputs/input_sizes.hpp"
#include "ortdiag/verify/verifier.hpp"

namespace ortdiag::testing {
namespace {

constexpr int64_t kMostElementsShown = 6;

std::string spell_constant(const graph::Constant& constant) {
  const Tensor* tensor = constant.read();
  if (!tensor || constant.count() > kMostElementsShown)
    return fmt::format("{}[{}]", name(constant.dtype()), fmt::join(constant.shape(), ", "));
  const std::string values = is_floating(tensor->dtype)
                                 ? fmt::format("{:.3g}", fmt::join(numbers(tensor->view()), ", "))
                                 : fmt::format("{}", fmt::join(integers(tensor->view()), ", "));
  return tensor->shape.empty() ? values : "{" + values + "}";
}

std::string spell_attributes(const Operation& op) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : op.attributes) {
    if (const auto* number = std::get_if<int64_t>(&value))
      parts.push_back(fmt::format("{} = {}", key, *number));
    if (const auto* real = std::get_if<float>(&value))
      parts.push_back(fmt::format("{} = {}", key, *real));
    if (const auto* list = std::get_if<Shape>(&value))
      parts.push_back(fmt::format("{} = {}", key, *list));
    if (const auto* text = std::get_if<std::string>(&value))
      parts.push_back(fmt::format("{} = {:?}", key, *text));
  }
  return parts.empty() ? "" : fmt::format("<{}>", fmt::join(parts, ", "));
}

std::string spell_nodes(const graph::Graph& graph) {
  std::map<std::string, std::string> made_names;
  const auto spell_all = [&](const std::vector<std::string>& tensors) {
    std::vector<std::string> words;
    for (const std::string& tensor : tensors) {
      const std::string next_name = fmt::format("t{}", made_names.size() + 1);
      if (const graph::Constant* constant = graph.constant(tensor)) {
        words.push_back(spell_constant(*constant));
      } else if (contains(tensor, "/")) {
        words.push_back(made_names.try_emplace(tensor, next_name).first->second);
      } else {
        words.push_back(graph::user_name(tensor));
      }
    }
    return fmt::to_string(fmt::join(words, ", "));
  };
  std::string text;
  for (const graph::Node& node : graph.nodes()) {
    const std::string inputs = spell_all(node.inputs);
    text += fmt::format("{}{} = {}{}({})\n", node.parent ? "  " : "", spell_all(node.outputs),
                        node.op.qualified_type(), spell_attributes(node.op), inputs);
  }
  return text;
}

std::string without_spaces(const std::string& text) {
  return std::regex_replace(text, std::regex(R"(\s+)"), "");
}

}  // namespace

PassRun::PassRun(const passes::Pass& pass, const std::string& graph_text, const PassSetup& setup) {
  const graph::Model model = model_of(graph_text, setup.opset);
  const graph::Graph& graph = model.graph();
  const placement::Release& release = placement::Release::nearest(setup.release);
  const jobs::Workload workload =
      jobs::make_workload(release, timeline::find_gpu("rtx3060"), inputs::size_inputs(graph, {}));
  passes::Options options{.release = &release,
                          .passes = {&pass},
                          .group_norm = setup.group_norm,
                          .services = jobs::make_services(workload)};
  if (!setup.weighs_cost) options.services.estimate = nullptr;
  if (setup.assumes_sizes) options.assumed = graph::usual_assumptions(graph);

  options.may_assume = setup.may_assume;
  if (pass.goal == passes::Goal::Narrow) {
    options.services.run_for_maxima = [&](const graph::Graph& probed) {
      const graph::Model probes =
          graph::with_outputs(graph::export_model(model, probed), probed.outputs);
      return verify::Verifier(model, graph, {}).largest_outputs({.model = probes});
    };
    options.passes.insert({&passes::kNoOps, &passes::kDuplicates});
  }

  const passes::Result result = passes::rewrite(graph, options);
  for (const graph::Node& node : result.graph.nodes())
    types_ += (types_.empty() ? "" : " ") + node.op.type;
  nodes_ = spell_nodes(result.graph);
  changes_ = result.applied.size();
  opset_ = result.graph.opsets.at("");
  for (const passes::Refusal& refusal : result.refusals) reasons_.push_back(refusal.why);
  if (changes_ == 0) return;

  verify::Verifier verifier(model, graph, {});
  REQUIRE_MESSAGE(!verifier.trials().runs.empty(), verifier.trials().first_failure);
  const auto assumes_values = [](const passes::Applied& applied) {
    return !applied.assumption.empty();
  };
  const verify::Candidate candidate{graph::export_model(model, result.graph),
                                    options.assumed,
                                    result.cuda_only_changes() > 0,
                                    pass.opt_in.tolerance,
                                    pass.goal == passes::Goal::Narrow,
                                    std::ranges::any_of(result.applied, assumes_values)};
  CHECK(verifier.check(candidate).problem == "");
}

bool PassRun::gives(const std::string& expected) const {
  const bool is_equal = without_spaces(nodes_) == without_spaces(expected);
  if (!is_equal) MESSAGE("the nodes are:\n" << nodes_ << "and not: " << expected);
  return is_equal;
}

bool PassRun::has(const std::string& part) const {
  const bool is_there = contains(without_spaces(nodes_), without_spaces(part));
  if (!is_there) MESSAGE("the nodes are:\n" << nodes_ << "without: " << part);
  return is_there;
}

bool PassRun::declines(const std::string& reason) const {
  const bool is_given =
      std::ranges::any_of(reasons_, [&](const std::string& why) { return contains(why, reason); });
  if (!is_given) MESSAGE(fmt::format("the reasons are {}, and the nodes:\n{}", reasons_, nodes_));
  return is_given;
}

}  // namespace ortdiag::testing
