#include "refusals.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <set>

#include "ortdiag/core/text.hpp"
#include "ortdiag/graph/model.hpp"
#include "ortdiag/placement/kernel_table.hpp"

namespace ortdiag::placement {
namespace {

const char* recurrent_refusal(const Candidate& node) {
  const Operation& op = node.op;
  if (op.has("clip")) return "the clip attribute";
  if (op.has("activation_alpha") || op.has("activation_beta")) return "activation_alpha or activation_beta";
  const size_t gates = op.is("RNN") ? 1 : (op.is("GRU") ? 2 : 3);
  const auto activations = op.get<std::vector<std::string>>("activations", {});
  for (size_t i = 0; i < activations.size(); ++i) {
    const char* usual = gates > 1 && i % gates == 0 ? "sigmoid" : "tanh";
    if (strcasecmp(activations[i].c_str(), usual) != 0) return "activations other than the defaults";
  }
  if (op.is("GRU") && op.integer("linear_before_reset") != 1) return "linear_before_reset=0";
  if (op.is("LSTM") && op.integer("input_forget") != 0) return "input_forget=1";
  if (op.is("LSTM") && node.inputs.size() == 8 && !node.inputs[7].name.empty()) return "peephole weights";
  return nullptr;
}

const char* refused_feature(const Candidate& node) {
  const Operation& op = node.op;
  if (op.is("Cast") && dtype_from_onnx(op.integer("to")) == DType::String) return "a string result";
  if ((op.is("ArgMax") || op.is("ArgMin")) && op.integer("select_last_index") != 0) return "select_last_index=1";
  if (op.is("RNN") || op.is("GRU") || op.is("LSTM")) return recurrent_refusal(node);
  if (!op.is("ConvTranspose")) return nullptr;
  if (op.text("auto_pad", "").starts_with("SAME")) return "auto_pad=SAME_UPPER or SAME_LOWER";
  const Shape pads = op.integers("pads");
  const size_t half = pads.size() / 2;
  return std::ranges::equal(Dims(pads).first(half), Dims(pads).last(half)) ? nullptr : "unequal begin and end pads";
}

// "7 to 10 and 13 to 21"
std::string served_opsets(const Operation& op, std::span<const KernelDef> kernels) {
  constexpr int kOldestOpset = 7;
  std::vector<std::pair<int, int>> ranges;
  for (int opset = op.domain.empty() ? kOldestOpset : 1; opset <= graph::newest_opset(); ++opset) {
    const std::optional<int> revision = graph::since_version(op.domain, op.type, opset);
    if (!revision || std::ranges::none_of(kernels, [&](const KernelDef& k) { return k.serves(*revision); })) continue;
    if (ranges.empty() || ranges.back().second != opset - 1) ranges.emplace_back(opset, opset);
    ranges.back().second = opset;
  }
  std::vector<std::string> words;
  words.reserve(ranges.size());
  for (const auto& [first, last] : ranges)
    words.push_back(first == last ? std::to_string(first) : fmt::format("{} to {}", first, last));
  return listed(words);
}

Fallback explain_types(const Candidate& node, std::span<const KernelDef> kernels) {
  // The constraint with the most types is taken as the one on the data.
  std::map<std::string, std::set<std::string>> by_constraint;
  for (const KernelDef& kernel : kernels) {
    if (!kernel.serves(node.op.opset)) continue;
    for (const TypeConstraint& constraint : kernel.constraints)
      by_constraint[constraint.name].insert(constraint.types.begin(), constraint.types.end());
  }
  std::set<std::string> available;
  for (const auto& [constraint, types] : by_constraint) {
    if (types.size() > available.size()) available = types;
  }
  std::erase_if(available, [](const std::string& type) { return !dtype_from_name(type); });

  std::vector<std::string> given;
  for (const Argument& input : node.inputs) {
    const std::string type(name(input.dtype));
    if (input.dtype != DType::Undefined && std::ranges::count(given, type) == 0) given.push_back(type);
  }
  return {Reason::NoKernelForType,
          fmt::format("no CUDA kernel for {} on {}; its kernels take {}", node.op.type,
                      given.empty() ? "these types" : listed(given), listed({available.begin(), available.end()}, 12))};
}

}  // namespace

std::optional<Fallback> find_refusal(const Candidate& node) {
  const char* feature = refused_feature(node);
  if (!feature) return std::nullopt;
  return Fallback{Reason::RefusedAttribute, fmt::format("the CUDA provider refuses {} with {}", node.op.type, feature)};
}

Fallback explain_missing_kernel(const Candidate& node) {
  const Operation& op = node.op;
  const std::span<const KernelDef> kernels = Release::nearest().cuda_kernels(op.domain, op.type);
  if (kernels.empty()) return {Reason::NoKernel, fmt::format("no CUDA kernel for {}", op.qualified_type())};
  if (std::ranges::any_of(kernels, [&](const KernelDef& kernel) { return kernel.serves(op.opset); }))
    return explain_types(node, kernels);
  return {Reason::NoKernelForOpset, fmt::format("no CUDA kernel for {} as opset {} defines it; opsets {} have one",
                                                op.type, op.opset, served_opsets(op, kernels))};
}

}  // namespace ortdiag::placement
