#pragma once
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

namespace ortdiag::cli {

// The first choice is the default, and the help lists it first.
template <class Enum>
void add_choice(CLI::App& command, const char* flag, Enum& value,
                const std::vector<std::pair<std::string, Enum>>& choices, const char* help) {
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& choice : choices) words.push_back(choice.first);
  const auto choose = [&value, choices](const std::string& word) {
    value = std::ranges::find(choices, word, &std::pair<std::string, Enum>::first)->second;
  };
  command.add_option_function<std::string>(flag, choose, help)
      ->transform(CLI::IsMember(words, CLI::ignore_case))
      ->option_text(fmt::to_string(fmt::join(words, "|")));
}

}  // namespace ortdiag::cli
