#include "ortdiag/findings/findings.hpp"

#include <algorithm>
#include <set>

#include "checks.hpp"

namespace ortdiag::findings {

Remedy Remedy::optional(std::string words) {
  Remedy remedy(std::move(words));
  remedy.is_optional = true;
  return remedy;
}

std::vector<Finding> find_all(const Evidence& evidence, const passes::Services& services,
                              const std::string& model_word) {
  Findings findings;
  std::set<std::string_view> about_fallbacks;
  for (const Rule* rule : kAllRules) {
    if (rule->check && rule->needs <= evidence.offers) rule->check(evidence, findings);
    if (rule->explains_fallback && has_finding(findings, kCpuFallback))
      about_fallbacks.insert(rule->about.code);
  }
  // With launch times only, one that costs nothing is about GPU time that is not known.
  if (evidence.seen.basis() == timeline::TimeBasis::LaunchOnly) {
    std::erase_if(findings, [](const Finding& finding) {
      return finding.severity == Severity::Info && finding.cost_us == 0.0 &&
             !finding.remedy.is_optional;
    });
  }
  // What explains a fallback has no cost of its own, and follows the warnings directly.
  std::ranges::stable_sort(findings, std::greater(), [&](const Finding& finding) {
    return std::tuple(finding.severity,
                      finding.severity == Severity::Info && about_fallbacks.contains(finding.code),
                      finding.cost_us.value_or(0));
  });
  if (const auto& model = evidence.seen.model->original; model && evidence.offers >= Needs::Edges)
    suggest_rewrites(findings, *model, *evidence.placement.release, services, model_word);
  return findings;
}

std::vector<ProgramFinding> find_in_program(const ProgramEvidence& evidence) {
  ProgramFindings findings;
  for (const Rule* rule : kAllRules) {
    if (rule->check_program) rule->check_program(evidence, findings);
  }
  std::ranges::stable_sort(findings, std::greater(), [](const ProgramFinding& finding) {
    return std::pair(finding.severity, finding.cost_us.value_or(0));
  });
  return findings;
}

bool lists_nodes(const Finding& finding) {
  const auto is_its_rule = [&](const Rule* rule) {
    return rule->lists_nodes && rule->about.code == finding.code;
  };
  return !finding.nodes.empty() &&
         (finding.severity == Severity::Error || std::ranges::any_of(kAllRules, is_its_rule));
}

}  // namespace ortdiag::findings
