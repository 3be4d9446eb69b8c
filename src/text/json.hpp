// Writes one JSON object on one line, its keys in the order given.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include <fpgacm/text.hpp>

namespace fpgacm::text {

/// Valid, and safe in a terminal, whatever the input was. UTF-8 parses back as the same. JSON
/// cannot hold any other byte, so that parses as the four characters `\xNN`.
std::string json_string(std::string_view bytes);

class Json {
 public:
  /// Takes booleans, integers, text, objects, and lists of those. LIDs are numbers; any other
  /// identifier is the string that `to_string` gives.
  template <class T>
  Json& add(std::string_view key, const T& value) {
    return add_encoded(key, encode(value));
  }

  [[nodiscard]] std::string str() const { return '{' + members_ + '}'; }

  /// `value` is JSON already.
  Json& add_encoded(std::string_view key, std::string_view value);

 private:
  template <class T>
  static std::string encode(const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      return value ? "true" : "false";
    } else if constexpr (std::is_integral_v<T>) {
      return std::to_string(value);
    } else if constexpr (std::is_same_v<T, Lid>) {
      return std::to_string(value.value);
    } else if constexpr (std::is_same_v<T, Json>) {
      return value.str();
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      return json_string(value);
    } else if constexpr (requires { value.begin(); }) {
      std::string items;
      for (const auto& item : value) items += (items.empty() ? "" : ",") + encode(item);
      return '[' + items + ']';
    } else {
      return json_string(to_string(value));
    }
  }

  std::string members_;
};

}  // namespace fpgacm::text
