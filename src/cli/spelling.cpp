#include "spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace ortdiag::cli {
namespace {

// Levenshtein's: how many letters must be added, removed or replaced.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> above(to.size() + 1);
  std::iota(above.begin(), above.end(), 0);
  for (const char letter : from) {
    std::vector<size_t> row{above[0] + 1};
    for (size_t i = 0; i < to.size(); ++i) {
      const size_t replaced = above[i] + (letter == to[i] ? 0 : 1);
      row.push_back(std::min({replaced, above[i + 1] + 1, row[i] + 1}));
    }
    above = std::move(row);
  }
  return above.back();
}

}  // namespace

std::string spelling_hint(const std::string& word, const std::vector<std::string>& known,
                          const std::string& fallback) {
  constexpr size_t kMostEdits = 2;
  constexpr size_t kLettersPerEdit = 3;
  const auto distance = [&](const std::string& other) { return edit_distance(word, other); };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  const size_t allowed = std::min(kMostEdits, word.size() / kLettersPerEdit);
  if (nearest == known.end() || distance(*nearest) > allowed) return fallback;
  // Two more letters can be a prefix that reverses the meaning, as "de" does.
  if (std::abs(std::ssize(*nearest) - std::ssize(word)) > 1) return fallback;
  return fmt::format("did you mean `{}`?", *nearest);
}

}  // namespace ortdiag::cli
