#include "input_flags.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <ranges>
#include <sstream>

#include "ortdiag/core/error.hpp"

namespace ortdiag::cli {
namespace {

// Sizes as people, NumPy and other tools write them: "1x3x8", "1 8 32", "[1,3,8]" or "(3,)".
std::optional<std::vector<int64_t>> parse_sizes(std::string text, std::string_view separators) {
  text = CLI::detail::trim_copy(text);
  const bool is_tuple = text.starts_with('(') && text.ends_with(')');
  if (is_tuple || (text.starts_with('[') && text.ends_with(']')))
    text = text.substr(1, text.size() - 2);
  if (is_tuple && text.ends_with(',')) text.pop_back();
  std::ranges::replace_if(
      text, [&](char c) { return separators.find(c) != std::string_view::npos; }, ',');

  std::vector<int64_t> sizes;
  for (const auto part : std::views::split(text, ',')) {
    std::istringstream words(std::string(part.begin(), part.end()));
    const size_t earlier = sizes.size();
    for (std::string word; words >> word;) {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), size);
      // In "1,024" the comma is no separator.
      const bool is_thousands = !sizes.empty() && word.size() > 1 && word.starts_with('0');
      if (error != std::errc() || *end != '\0' || size < 0 || is_thousands) return std::nullopt;
      sizes.push_back(size);
    }
    if (sizes.size() == earlier) return std::nullopt;
  }
  return sizes;
}

// trtexec wants a name with a colon in single quotes.
std::string unquoted(const std::string& name) {
  return name.size() > 2 && name.front() == '\'' && name.back() == '\''
             ? name.substr(1, name.size() - 2)
             : name;
}

// Names may hold ':' and '=', and lengths never do, so the last one divides them.
std::pair<std::string, std::vector<int64_t>> parse_setting(const std::string& text,
                                                           const char* flag,
                                                           std::string_view separators,
                                                           const char* example) {
  const size_t divider = text.find_last_of("=:");
  if (divider != std::string::npos && divider > 0) {
    std::string name = text.substr(0, divider);
    if (auto lengths = parse_sizes(text.substr(divider + 1), separators))
      return {unquoted(CLI::detail::rtrim(name)), std::move(*lengths)};
  }
  throw InputError(
      fmt::format("cannot read {0} '{1}'; write it like {0} {2}", flag, text, example));
}

// trtexec lists several in one flag: "a:1x3,b:1x8".
void split_list(const std::string& text, std::vector<std::string>& settings) {
  const size_t earlier = settings.size();
  for (const auto part : std::views::split(text, ',')) {
    const std::string piece(part.begin(), part.end());
    const auto has_name = [](const std::string& s) {
      return s.find_first_of("=:") != std::string::npos;
    };
    if (settings.size() == earlier || (has_name(piece) && has_name(settings.back()))) {
      settings.push_back(settings.size() == earlier ? piece : CLI::detail::trim_copy(piece));
    } else {
      settings.back() += "," + piece;
    }
  }
}

std::vector<std::string> split_lists(const std::vector<std::string>& lists) {
  std::vector<std::string> settings;
  for (const std::string& list : lists) split_list(list, settings);
  return settings;
}

template <class Value>
void set_once(std::map<std::string, Value>& settings, const std::string& name, const Value& value,
              const char* flag) {
  settings.emplace(name, value);
  if (settings.at(name) != value)
    throw InputError(fmt::format("{} is given twice for '{}'; leave one out", flag, name));
}

}  // namespace

void apply(const InputFlags& flags, jobs::ProfileOptions& options) {
  for (const std::string& text : split_lists(flags.shapes)) {
    const auto [name, shape] = parse_setting(text, "--shape", "xX*", "images=8x3x224x224");
    set_once(options.inputs.shapes, name, shape, "--shape");
  }
  for (const std::string& text : split_lists(flags.dims)) {
    const auto [name, lengths] = parse_setting(text, "--dim", "", "batch=1024, or batch=1,8,32");
    if (lengths.empty())
      throw InputError(fmt::format("--dim {0} needs a size; write it like --dim {0}=8", name));
    if (lengths.size() == 1) {
      set_once(options.inputs.dims, name, lengths[0], "--dim");
      continue;
    }
    if (!options.swept_lengths.empty())
      throw InputError("only one --dim can list several sizes; give the others one each");
    options.swept_dim = name;
    options.swept_lengths = lengths;
  }
  if (options.inputs.dims.contains(options.swept_dim))
    throw InputError(
        fmt::format("--dim is given twice for '{}'; leave one out", options.swept_dim));
  for (const std::string& text : flags.files) {
    const size_t divider = text.find('=');
    std::error_code is_no_path;
    if (divider == std::string::npos || std::filesystem::exists(text, is_no_path)) {
      options.inputs.file_sets.emplace_back(text);
      continue;
    }
    set_once<std::filesystem::path>(options.inputs.files, text.substr(0, divider),
                                    text.substr(divider + 1), "--input");
  }
}

std::map<std::string, int64_t> parse_pins(const std::vector<std::string>& settings) {
  std::map<std::string, int64_t> pins;
  for (const std::string& text : split_lists(settings)) {
    const auto [name, lengths] = parse_setting(text, "--pin", "", "batch=8");
    if (lengths.size() != 1)
      throw InputError(fmt::format("--pin {0} needs one size; write it like --pin {0}=8", name));
    set_once(pins, name, lengths[0], "--pin");
  }
  return pins;
}

}  // namespace ortdiag::cli
