#pragma once
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

// What is unknown is null.
template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  template <class Json>
  static void to_json(Json& json, const std::optional<T>& value) {
    json = value ? Json(*value) : Json();
  }
  template <class Json>
  static void from_json(const Json& json, std::optional<T>& value) {
    value.reset();
    if (!json.is_null()) value = json.template get<T>();
  }
};

namespace ortdiag::report {

using Json = nlohmann::ordered_json;

// To the nanosecond.
inline Json time(std::optional<double> microseconds) {
  return microseconds ? Json(std::round(*microseconds * 1e3) / 1e3) : Json();
}

template <class T, class ToJson>
Json list(const std::vector<T>& items, ToJson to_json_value) {
  Json array = Json::array();
  for (const T& item : items) array.push_back(to_json_value(item));
  return array;
}

// A name that is not UTF-8 gets replacement characters.
inline std::string json_text(const Json& document, int indent) {
  return document.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace ortdiag::report
