#include <fmt/format.h>

#include <algorithm>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

void check_direction(const Evidence& evidence, Findings& findings, bool to_device) {
  std::vector<std::string> tensors;
  std::vector<NodeId> readers;
  int64_t values = 0;
  double cost = 0;
  bool is_whole = true;
  for (size_t i = 0; i < evidence.sized_run.copies.size(); ++i) {
    const timeline::Copy& copy = evidence.sized_run.copies[i];
    if (copy.kind != timeline::CopyKind::Internal || copy.to_device != to_device || !copy.node)
      continue;
    const bool never_runs =
        copy.count == 0 && timeline::is_count_known(evidence.sized_run, evidence.totals, copy);
    if (never_runs || evidence.causes.fallback_behind(*copy.node)) continue;
    ++values;
    if (copy.tensor) tensors.push_back(quoted(*copy.tensor));
    cost += evidence.time.by_copy[i];
    is_whole = is_whole && is_sized(evidence, copy);
    for (const graph::Use& use :
         evidence.graph().uses(evidence.graph().node(*copy.node).outputs[0]))
      readers.push_back(use.node);
  }
  if (values == 0) return;
  std::ranges::sort(readers);
  readers.erase(std::ranges::unique(readers).begin(), readers.end());

  std::string what = counted(values, "value");
  if (!tensors.empty()) what += fmt::format(" ({})", list_some(tensors));
  const std::string read_by = readers.empty() ? "" : ", for " + count_op_types(evidence, readers);
  add(findings, kHostValueCopy, is_costly(evidence, cost) ? Severity::Warning : Severity::Info,
      names_of(evidence, readers),
      fmt::format(
          fmt::runtime(to_device ? "Each run uploads {} from the host{}. That costs {}."
                                 : "Each run waits for the GPU and downloads {} needed on the "
                                   "host{}. That costs {}.{}"),
          what, read_by, cost_in_words(evidence, cost, is_whole), caveat_on_downloads(evidence)),
      to_device
          ? "Export with fixed input shapes, which turns values derived from shapes into constants."
          : "Derive sizes and conditions from shapes or constants rather than from computed "
            "tensors.",
      cost);
}

void check_host_value_copy(const Evidence& evidence, Findings& findings) {
  check_direction(evidence, findings, false);
  check_direction(evidence, findings, true);
}

}  // namespace

const Rule kHostValueCopy{
    .about =
        {.code = "host-value-copy",
         .title = "A Memcpy node that no fallback explains",
         .finds =
             "A value from a shape that feeds arithmetic on the GPU, or a value from the GPU that "
             "the host needs as a size or a condition. A warning from a tenth of the run on.",
         .matters = "An upload of a scalar costs microseconds, though it rules out CUDA graphs. A "
                    "download makes the host wait for all the work before it.",
         .remedy = "Fix the input shapes, which turns such values into constants. Derive sizes and "
                   "conditions from shapes, not from computed tensors.",
         .passes = {&passes::kHostScalars, &passes::kShapes, &passes::kBranches, &passes::kSelect}},
    .needs = Needs::Copies,
    .check = check_host_value_copy};

}  // namespace ortdiag::findings
