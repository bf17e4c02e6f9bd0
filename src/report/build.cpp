#include "build_copies.hpp"
#include "islands.hpp"
#include "notes.hpp"

namespace ortdiag::report {
namespace {

// Empty if the estimate is only a lower bound.
std::optional<std::array<double, 2>> likely_range(const Report& report, const Split& split) {
  if (!is_estimate_whole(report)) return std::nullopt;
  return {{split.total * timeline::kLeastLikelyFactor, split.total * timeline::kMostLikelyFactor}};
}

}  // namespace

Report build(const findings::Evidence& evidence, std::vector<findings::Finding> findings) {
  const observation::Observation& seen = evidence.seen;
  Report report{.ort_release = seen.model->ort_release,
                .ort_library = seen.model->ort_library,
                .level = seen.model->level,
                .inputs = seen.inputs,
                .defaulted_dims = seen.defaulted_dims,
                .verdict = findings::verdict(evidence, findings),
                .nodes = build_nodes(evidence),
                .copies = build_copies(evidence),
                .findings = std::move(findings),
                .timing = seen.timing,
                .memory = seen.memory,
                .self_check = seen.self_check,
                .spans = build_spans(seen)};
  if (evidence.offers >= findings::Needs::Edges)
    report.islands = find_islands(evidence.placement, seen.sized_run.copies);
  if (const auto& failure = seen.model->provider_failure) report.provider_failure = failure->reason;
  if (seen.estimated) {
    report.estimate = {seen.card.value().name, *seen.estimated};
    report.estimate->range = likely_range(report, *seen.estimated);
  }
  for (const Notes& notes : {seen.model->notes, notes_on_sizes(report, evidence), seen.notes})
    report.notes.insert(report.notes.end(), notes.begin(), notes.end());
  return report;
}

}  // namespace ortdiag::report
