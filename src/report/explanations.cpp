#include "ortdiag/report/explanations.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "page.hpp"

namespace ortdiag::report {
namespace {

using findings::Explanation;

struct Section {
  std::string heading;
  std::string prose;
  std::vector<std::string> code;
};

Section section_of(const char* heading, std::string_view text) {
  Section section{heading};
  for (const auto part : std::views::split(text, '\n')) {
    const std::string line(part.begin(), part.end());
    if (line.starts_with("    ")) {
      section.code.push_back(line);
    } else {
      section.prose += line;
    }
  }
  return section;
}

std::vector<Section> sections_of(const Explanation& explanation) {
  std::vector<Section> sections{section_of("What it is", explanation.finds),
                                section_of("Why it matters", explanation.matters),
                                section_of("What to do", explanation.remedy)};
  std::vector<std::string_view> passes;
  for (const passes::Pass* pass : findings::helpful_passes(explanation.code))
    passes.push_back(pass->name);
  if (!passes.empty())
    sections.push_back(
        {"Passes of `ortdiag rewrite` that may help", fmt::format("{}.", fmt::join(passes, ", "))});
  return sections;
}

}  // namespace

std::string to_terminal(const Explanation& explanation, bool colour) {
  Page page(colour);
  page.line(fmt::format("{}: {}", explanation.code, explanation.title), Page::Style::Strong);
  for (const Section& section : sections_of(explanation)) {
    page.blank_line();
    page.line(section.heading, Page::Style::Strong);
    page.paragraph("  ", section.prose);
    for (const std::string& line : section.code) page.line(line, Page::Style::Code);
  }
  return page.text();
}

std::string catalogue_to_terminal(bool colour) {
  Page page(colour);
  for (const findings::Chapter& chapter : findings::catalogue()) {
    page.line(std::string(chapter.title), Page::Style::Strong);
    for (const Explanation* explanation : chapter.explanations)
      page.line(fmt::format("  {:<28}{}", explanation->code, explanation->title));
    page.blank_line();
  }
  page.line("`ortdiag explain CODE` prints one. A line from a log works as CODE too.");
  return page.text();
}

std::string catalogue_to_markdown() {
  std::string text;
  for (const findings::Chapter& chapter : findings::catalogue()) {
    text += fmt::format("\n## {}\n", chapter.title);
    for (const Explanation* explanation : chapter.explanations) {
      text += fmt::format("\n### `{}`\n\n{}.\n\n", explanation->code, explanation->title);
      for (const Section& section : sections_of(*explanation)) {
        text += fmt::format("- **{}:** {}\n", section.heading, section.prose);
        if (!section.code.empty()) text += fmt::format("\n  {}\n", fmt::join(section.code, "\n  "));
      }
    }
  }
  return text;
}

}  // namespace ortdiag::report
