#include "ortdiag/core/text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <span>

namespace ortdiag {
namespace {

std::string scaled(double value, std::initializer_list<const char*> units,
                   bool whole_at_first_unit) {
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  const bool whole = value == 0 || value >= 99.95 || (whole_at_first_unit && unit == units.begin());
  return fmt::format("{:.{}f} {}", value, whole ? 0 : (value >= 9.995 ? 1 : 2), *unit);
}

}  // namespace

std::string format_time(double microseconds) {
  return scaled(microseconds, {"us", "ms", "s"}, false);
}
std::string format_bytes(double bytes) {
  return scaled(bytes, {"B", "kB", "MB", "GB", "TB"}, true);
}
std::string format_flops(double flops) {
  return scaled(flops, {"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP"}, true);
}

std::string format_share(double part, double whole) {
  const double percent = whole > 0 ? 100 * part / whole : 0;
  return percent > 0 && percent < 0.5 ? "<1%" : fmt::format("{:.0f}%", percent);
}

std::string counted(int64_t count, std::string_view noun, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", noun);
  return plural.empty() ? fmt::format("{} {}s", count, noun) : fmt::format("{} {}", count, plural);
}

std::string listed(const std::vector<std::string>& items, size_t most) {
  if (items.size() <= 1) return items.empty() ? "" : items[0];
  const std::span<const std::string> all(items);
  if (all.size() > most)
    return fmt::format("{} and {} more", fmt::join(all.first(most), ", "), all.size() - most);
  return fmt::format("{} and {}", fmt::join(all.first(all.size() - 1), ", "), all.back());
}

std::string tallied(const std::vector<std::string>& words) {
  std::map<std::string, int> counts;
  for (const std::string& word : words) ++counts[word];
  std::vector<std::pair<std::string, int>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<std::string, int>::second);
  std::vector<std::string> parts;
  parts.reserve(ranked.size());
  for (const auto& [word, count] : ranked) parts.push_back(fmt::format("{} {}", count, word));
  return listed(parts);
}

std::string short_kernel_name(const std::string& name) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  std::string text = name.starts_with("void ") ? name.substr(5) : name;
  for (size_t at = 0; (at = text.find(kAnonymous)) != std::string::npos;)
    text.erase(at, kAnonymous.size());
  return text.substr(0, text.find_first_of("<("));
}

std::string lowercase(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) {
    return static_cast<char>(std::tolower(letter));
  });
  return text;
}

std::string python_literal(std::string_view text) { return fmt::format("{:?}", text); }

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("+,-./:=@_").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return word + "'";
}

std::string printable(std::string_view text) {
  // The literal's quotes come off, and with them the need to escape quotes and backslashes.
  const std::string literal = python_literal(text);
  std::string plain;
  for (size_t i = 1; i + 1 < literal.size(); ++i) {
    if (literal[i] == '\\' && (literal[i + 1] == '"' || literal[i + 1] == '\\')) ++i;
    plain += literal[i];
  }
  return plain;
}

}  // namespace ortdiag
