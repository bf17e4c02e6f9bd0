#pragma once
#include <optional>
#include <string>
#include <vector>

#include "ortdiag/findings/evidence.hpp"
#include "ortdiag/passes/passes.hpp"

namespace ortdiag::findings {

struct Remedy {
  Remedy() = default;
  Remedy(std::string words) : text(std::move(words)) {}
  Remedy(const char* words) : text(words) {}
  // One that most users can do without.
  static Remedy optional(std::string words);

  std::string text;  // As in Markdown, lines indented by four spaces are code.
  bool is_optional = false;
};

struct Finding {
  std::string code;
  Severity severity = Severity::Info;
  std::vector<std::string> nodes;
  std::string message;
  Remedy remedy;
  std::optional<double> cost_us;
  std::string headline;             // What the time goes to, in a few words.
  std::vector<std::string> passes;  // Those of `ortdiag rewrite` that a dry run showed to help.
};

// Warnings first, each group by falling cost. The services are for a dry run of the passes, and
// `model_word` stands for the model in the commands that remedies give.
std::vector<Finding> find_all(const Evidence& evidence, const passes::Services& services,
                              const std::string& model_word);

// Whether a summary should name the finding's nodes, since its message does not.
bool lists_nodes(const Finding& finding);

// What to change in the model for a node that falls back for that reason.
const char* remedy_for_fallback(const Operation& op, placement::Reason reason);

// Whether placement is the problem, and where the time goes.
std::string verdict(const Evidence& evidence, const std::vector<Finding>& findings);

// Whether it says that a run at these sizes fails, or may.
bool stops_a_run(const Finding& finding);

}  // namespace ortdiag::findings
