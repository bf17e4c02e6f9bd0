#pragma once
#include <string>
#include <vector>

namespace ortdiag::report {

// GitHub's Markdown. Everything that goes in is escaped, so names from a model stay text.
class MarkdownPage {
 public:
  using Row = std::vector<std::string>;

  void heading(int level, const std::string& text);
  // In these three, what stands between backticks becomes code.
  void paragraph(const std::string& text);
  void strong(const std::string& text);
  void list(const std::vector<std::string>& items);
  void code(const std::vector<std::string>& lines);
  // The first row is the heading. `alignments` has '<' or '>' for each column.
  void table(const std::vector<Row>& rows, std::string_view alignments);
  // What comes between the two is folded away.
  void begin_details(const char* summary);
  void end_details();

  const std::string& text() const { return text_; }

 private:
  void block(const std::string& markdown);

  std::string text_;
};

}  // namespace ortdiag::report
