#pragma once
#include <deque>

#include "ortdiag/core/note.hpp"
#include "page.hpp"

namespace ortdiag::report {

// In the order in which blocks get room.
enum class Importance : uint8_t {
  Always,
  Warning,
  Changes,
  Time,
  FirstNotes,
  Finding,
  Remedy,
  Note
};

// A report that is cut into blocks, of which the most important are shown until the screen is full.
class Screen {
 public:
  explicit Screen(bool colour) : colour_(colour) {}

  // Blocks are printed in the order in which they were added.
  Page& block(Importance importance);
  void add_notes(const Notes& notes);
  std::string fit(size_t lines) const;

 private:
  struct Block {
    Importance importance;
    Page page;
  };

  bool colour_;
  std::deque<Block> blocks_;
};

}  // namespace ortdiag::report
