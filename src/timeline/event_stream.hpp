#pragma once
#include <simdjson.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

namespace ortdiag::timeline {

// The objects of a JSON list, one at a time, through a window on the file. Throws InputError.
class EventStream {
 public:
  explicit EventStream(const std::filesystem::path& path);

  // Valid until the next call. Empty at the end.
  std::optional<simdjson::dom::object> next();
  // Whether the file ended before the list did.
  bool is_truncated() const { return is_truncated_; }
  // Blames the last event.
  [[noreturn]] void fail(std::string_view fault) const;

 private:
  void slide_window();
  // False at the end of the file.
  bool skip(std::string_view characters);
  std::optional<simdjson::dom::object> take_native_event();
  std::optional<simdjson::dom::object> take_any_event();

  std::string name_;
  std::ifstream file_;
  std::string window_;
  std::string_view unread_;
  simdjson::dom::parser parser_;
  size_t events_ = 0;
  bool is_wrapped_ = false;  // In {"traceEvents": ...}, as trace viewers save it.
  bool has_native_layout_ = true;
  bool is_truncated_ = false;
};

}  // namespace ortdiag::timeline
