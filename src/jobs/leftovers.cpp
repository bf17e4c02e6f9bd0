#include "leftovers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ortdiag/core/text.hpp"

namespace ortdiag::jobs {
namespace {

using passes::NodesByPass;
using placement::Reason;

std::string advise(const std::vector<std::string>& nodes, const passes::Result& result,
                   const NodesByPass& offers, const std::string& otherwise) {
  const std::set<std::string> wanted(nodes.begin(), nodes.end());
  for (const auto& [pass, replaced] : offers) {
    if (std::ranges::any_of(replaced,
                            [&](const std::string& node) { return wanted.contains(node); }))
      return fmt::format("{} would replace it, and changes results by more than rounding.",
                         pass->opt_in.flag);
  }
  const auto refusal = std::ranges::find_if(
      result.refusals, [&](const passes::Refusal& r) { return wanted.contains(r.node); });
  return refusal == result.refusals.end()
             ? otherwise
             : fmt::format("The pass '{}' left it: {}. {}", refusal->pass->name, refusal->why,
                           otherwise);
}

}  // namespace

std::vector<report::Leftover> explain_leftovers(const PlacementSummary& after,
                                                const passes::Result& result,
                                                const NodesByPass& offers) {
  struct Group {
    const char* remedy = nullptr;
    std::vector<std::string> nodes;
  };
  // Shape arithmetic comes last.
  std::map<std::pair<bool, std::string>, Group> by_reason;
  for (const PlacementSummary::CpuNode& node : after.cpu_nodes) {
    const Reason reason = node.fallback.reason;
    if (reason == Reason::InsertedCast || reason == Reason::CpuOptimization) continue;
    Group& group = by_reason[{reason == Reason::ShapeArithmetic, node.fallback.detail}];
    if (!group.remedy) group.remedy = node.remedy;
    group.nodes.push_back(node.name);
  }
  std::vector<report::Leftover> leftovers;
  for (const bool to_device : {false, true}) {
    std::vector<std::string> readers;
    int64_t count = 0;
    for (const PlacementSummary::Copy& copy : after.unexplained_copies) {
      if (copy.to_device != to_device) continue;
      ++count;
      readers.insert(readers.end(), copy.readers.begin(), copy.readers.end());
    }
    if (count == 0) continue;
    leftovers.push_back(
        {readers,
         fmt::format(
             "{} {}", counted(count, "copy", "copies"),
             to_device
                 ? "to the GPU, of sizes that these nodes compute with"
                 : "to the host, of sizes or conditions that the GPU computes for these nodes"),
         advise(readers, result, offers,
                to_device ? "--pin NAME=SIZE makes such sizes constant."
                          : "Derive them from shapes or constants in the model's code, if they "
                            "need not depend on the data.")});
  }
  for (const auto& [key, group] : by_reason) {
    const auto& [remedy, nodes] = group;
    const auto is_kept_for_time = [&](const passes::Refusal& refusal) {
      return refusal.is_for_time && std::ranges::count(nodes, refusal.node) > 0;
    };
    std::string advice;
    if (!key.first) {
      advice = advise(nodes, result, offers, remedy);
    } else if (std::ranges::any_of(result.refusals, is_kept_for_time)) {
      advice = advise(nodes, result, offers, "--pin NAME=SIZE would remove it.");
    } else {
      advice = "It is harmless. It handles dynamic axes, so --pin NAME=SIZE would remove it.";
    }
    const std::string count = counted(std::ssize(nodes), "node");
    leftovers.push_back({nodes, fmt::format("{} on the CPU: {}", count, key.second), advice});
  }
  return leftovers;
}

}  // namespace ortdiag::jobs
