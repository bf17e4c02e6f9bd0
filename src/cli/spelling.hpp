// What a mistyped word was meant to be.
#pragma once
#include <string>
#include <vector>

namespace ortdiag::cli {

// "did you mean `diagnose`?" if a known word is that close, and otherwise `fallback`.
std::string spelling_hint(const std::string& word, const std::vector<std::string>& known,
                          const std::string& fallback);

}  // namespace ortdiag::cli
