// The explanation of every finding, reason and message. `ortdiag explain` and docs/findings.md draw
// on this one text.
#pragma once
#include <span>
#include <string_view>
#include <vector>

#include "ortdiag/passes/pass.hpp"

namespace ortdiag::findings {

// As in Markdown, lines indented by four spaces are code.
struct Explanation {
  std::string_view code;
  std::string_view title;
  std::string_view finds;
  std::string_view matters;
  std::string_view remedy;
  std::vector<const passes::Pass*> passes;  // Those of `ortdiag rewrite` that may cure it.
  std::vector<std::string_view> cues;       // Lower-case pieces of the log lines that it explains.
  // Every pass with one of these goals may cure it too, so a new one need not be listed.
  std::vector<passes::Goal> goals;
  // The first screen names it even when it is harmless, since users come to ask about it.
  bool is_always_named = false;
};

struct Chapter {
  std::string_view title;
  std::vector<const Explanation*> explanations;
};

// The findings, the reasons for a CPU node, and messages from other programs.
std::span<const Chapter> catalogue();

bool is_finding_code(std::string_view code);
// By its code, or by a line from a log. Null if there is none.
const Explanation* find_explanation(std::string_view query);

// Those that the finding names, and those with one of its goals.
std::vector<const passes::Pass*> helpful_passes(std::string_view code);

}  // namespace ortdiag::findings
