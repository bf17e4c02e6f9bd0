#pragma once
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

namespace ortdiag::report {

using Json = nlohmann::ordered_json;

// What is unknown is null.
template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// To the nanosecond.
inline Json time(std::optional<double> microseconds) {
  return microseconds ? Json(std::round(*microseconds * 1e3) / 1e3) : Json();
}

template <class T, class Describe>
Json list(const std::vector<T>& items, Describe describe) {
  Json array = Json::array();
  for (const T& item : items) array.push_back(describe(item));
  return array;
}

// A name that is not UTF-8 gets replacement characters.
inline std::string json_text(const Json& document, int indent) {
  return document.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace ortdiag::report
