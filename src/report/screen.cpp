#include "screen.hpp"

#include <algorithm>
#include <set>

#include "terminal_parts.hpp"

namespace ortdiag::report {

Page& Screen::block(Importance importance) {
  return blocks_.emplace_back(importance, Page(colour_)).page;
}

void Screen::add_notes(const Notes& notes) {
  constexpr int kFirstNotes = 2;
  int plain = 0;
  for (const Note& note : notes) {
    Importance importance = Importance::Warning;
    if (!note.is_warning()) {
      ++plain;
      importance = plain <= kFirstNotes ? Importance::FirstNotes : Importance::Note;
    }
    write_note(note, block(importance));
  }
}

std::string Screen::fit(size_t lines) const {
  std::vector<const Block*> by_importance;
  for (const Block& each : blocks_) by_importance.push_back(&each);
  std::ranges::stable_sort(by_importance, {}, &Block::importance);

  std::set<const Block*> shown;
  size_t used = 0;
  for (const Block* each : by_importance) {
    const size_t with_it = used + std::ranges::count(each->page.text(), '\n');
    if (each->importance != Importance::Always && with_it > lines) continue;
    shown.insert(each);
    used = with_it;
  }
  std::string text;
  for (const Block& each : blocks_) {
    if (shown.contains(&each)) text += each.page.text();
  }
  return text;
}

}  // namespace ortdiag::report
