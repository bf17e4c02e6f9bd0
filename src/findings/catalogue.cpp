#include <algorithm>
#include <array>

#include "ortdiag/core/text.hpp"
#include "rules.hpp"

namespace ortdiag::findings {
namespace {

Chapter chapter_of(std::string_view title, std::span<const Explanation> explanations) {
  Chapter chapter{title};
  for (const Explanation& explanation : explanations) chapter.explanations.push_back(&explanation);
  return chapter;
}

}  // namespace

std::span<const Chapter> catalogue() {
  static const std::array chapters = [] {
    Chapter findings{"Findings"};
    for (const Rule* rule : kAllRules) findings.explanations.push_back(&rule->about);
    return std::array{findings, chapter_of("Reasons for a node on the CPU", explained_reasons()),
                      chapter_of("Messages from ONNX Runtime and PyTorch", explained_messages())};
  }();
  return chapters;
}

bool is_finding_code(std::string_view code) {
  return std::ranges::any_of(kAllRules, [&](const Rule* rule) { return rule->about.code == code; });
}

const Explanation* find_explanation(std::string_view query) {
  const std::string lower = lowercase(std::string(query));
  // A line may hold several cues, of which the longest says most.
  const Explanation* best = nullptr;
  size_t longest = 0;
  for (const Chapter& chapter : catalogue()) {
    for (const Explanation* explanation : chapter.explanations) {
      if (explanation->code == lower) return explanation;
      for (const std::string_view cue : explanation->cues) {
        if (cue.size() <= longest || lower.find(cue) == std::string::npos) continue;
        best = explanation;
        longest = cue.size();
      }
    }
  }
  return best;
}

std::vector<const passes::Pass*> helpful_passes(std::string_view code) {
  const Explanation* explanation = find_explanation(code);
  if (!explanation) return {};
  std::vector<const passes::Pass*> helpful = explanation->passes;
  for (const passes::Pass* pass : passes::kAllPasses) {
    if (std::ranges::count(explanation->goals, pass->goal) > 0) helpful.push_back(pass);
  }
  return helpful;
}

bool stops_a_run(const Finding& finding) {
  const bool is_short_of_memory =
      finding.code == kGpuMemory.about.code && finding.severity != Severity::Info;
  return is_short_of_memory || finding.code == kCudaKernelFails.about.code;
}

}  // namespace ortdiag::findings
