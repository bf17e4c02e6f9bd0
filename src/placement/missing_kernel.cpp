#include <fmt/format.h>

#include <algorithm>

#include "ortdiag/core/text.hpp"
#include "ortdiag/graph/model.hpp"
#include "refusals.hpp"

namespace ortdiag::placement {
namespace {

// The opsets at which `has_kernel` holds for the operator's revision: "7 to 10 and 13 to 21".
template <class Test>
std::string opsets_where(const Operation& op, const Release& release, Test has_kernel) {
  constexpr int kOldestOpset = 7;
  std::vector<std::pair<int, int>> ranges;
  for (int opset = op.domain.empty() ? kOldestOpset : 1; opset <= release.newest_opset(); ++opset) {
    const std::optional<int> revision = graph::since_version(op.domain, op.type, opset);
    if (!revision || !has_kernel(*revision)) continue;
    if (ranges.empty() || ranges.back().second != opset - 1) ranges.emplace_back(opset, opset);
    ranges.back().second = opset;
  }
  std::vector<std::string> words;
  for (const auto& [first, last] : ranges)
    words.push_back(first == last ? std::to_string(first) : fmt::format("{} to {}", first, last));
  if (words.empty()) return "";
  const bool is_one = ranges.size() == 1 && ranges[0].first == ranges[0].second;
  return is_one ? fmt::format("; opset {} has one", words[0])
                : fmt::format("; opsets {} have one", listed(words));
}

std::string opsets_for_types(Candidate node, std::span<const KernelDef> kernels,
                             const Release& release) {
  return opsets_where(*node.op, release, [&](int revision) {
    node.revision = revision;
    return match_kernel(node, kernels) != nullptr;
  });
}

std::string format_type(ValueType type) {
  switch (type.container) {
    case Container::Sequence: return fmt::format("a sequence of {}", name(type.dtype));
    case Container::Optional: return fmt::format("an optional {}", name(type.dtype));
    case Container::OptionalSequence:
      return fmt::format("an optional sequence of {}", name(type.dtype));
    case Container::Other: return "a map or a sparse tensor";
    default: return std::string(name(type.dtype));
  }
}

std::string format_type(const TypeSet& types, Container wanted) {
  const Container container = types.allows({DType::Undefined, wanted}) ? wanted : Container::Tensor;
  std::vector<std::string> names;
  for (const DType dtype : types.elements(container)) names.emplace_back(name(dtype));
  std::ranges::sort(names);
  return (container == wanted ? "" : "tensors of ") + listed(names, kDTypeCount);
}

// The argument to blame is the one at which the kernels that fit the longest give up.
Fallback explain_types(const Candidate& node, std::span<const KernelDef> kernels,
                       const Release& release) {
  const auto order = [](const Misfit& misfit) {
    return std::pair(misfit.argument.is_output, misfit.argument.index);
  };
  std::optional<Misfit> last;
  TypeSet taken;
  for (const KernelDef& kernel : kernels) {
    const std::optional<Misfit> misfit =
        kernel.serves(node.revision) ? find_misfit(node, kernel) : std::nullopt;
    if (!misfit || (last && order(*misfit) < order(*last))) continue;
    if (last && order(*misfit) > order(*last)) taken = {};
    last = misfit;
    taken.add(misfit->constraint->types);
  }
  const auto [is_output, index] = last->argument;
  const std::string type = format_type(last->type);
  const std::string choices = format_type(taken, last->type.container);
  std::string detail = fmt::format("no CUDA kernel for {} ", node.op->type);
  if (!is_output && index == 0) {
    detail += fmt::format("on {}; its kernels take {}", type, choices);
  } else {
    const bool has_data = !node.inputs.empty() && node.inputs[0].key;
    detail +=
        fmt::format("{}with {} as {} {}; its kernels {} {} there",
                    has_data ? fmt::format("on {} ", format_type(node.inputs[0].type)) : "", type,
                    is_output ? "output" : "input", index, is_output ? "give" : "take", choices);
  }
  return {Reason::NoKernelForType, detail + opsets_for_types(node, kernels, release)};
}

}  // namespace

std::optional<Misfit> find_misfit(const Candidate& node, const KernelDef& kernel) {
  for (const TypeConstraint& constraint : kernel.constraints) {
    for (const Position& position : constraint.arguments) {
      const std::vector<Argument>& side = position.is_output ? node.outputs : node.inputs;
      if (position.index >= side.size() || !side[position.index].key) continue;
      const ValueType type = side[position.index].type;
      if (!constraint.types.allows(type)) return Misfit{&constraint, position, type};
      break;
    }
  }
  return std::nullopt;
}

Fallback explain_missing_kernel(const Candidate& node, const Release& release) {
  const Operation& op = *node.op;
  const std::span<const KernelDef> kernels = release.cuda_kernels(op.domain, op.type);
  if (kernels.empty())
    return {Reason::NoKernel, fmt::format("no CUDA kernel for {}", op.qualified_type())};
  const auto is_served = [&](int revision) {
    return std::ranges::any_of(kernels,
                               [&](const KernelDef& kernel) { return kernel.serves(revision); });
  };
  if (is_served(node.revision)) return explain_types(node, kernels, release);

  std::string opsets = opsets_for_types(node, kernels, release);
  if (opsets.empty()) {
    opsets = opsets_where(op, release, is_served);
    if (!opsets.empty()) opsets += ", but not for these types";
  }
  return {Reason::NoKernelForOpset, fmt::format("no CUDA kernel for {} as opset {} defines it{}",
                                                op.type, node.revision, opsets)};
}

}  // namespace ortdiag::placement
