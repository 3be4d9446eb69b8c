// Parsers of an option's value: a number in a range, and one name of several.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::cli {

/// A parser of a T that is made from a `Rep`.
template <class T, class Rep = T>
auto number(std::string_view what, std::uint64_t min, std::uint64_t max) {
  return [=](std::string_view text) -> Result<T> {
    const auto value = text::parse_number(text, what, min, max);
    if (!value) return value.error();
    return T{static_cast<Rep>(*value)};
  };
}

template <class T, class Name>
Result<T> choose(std::string_view text, std::initializer_list<T> choices, Name name_of) {
  std::string names;
  for (const T choice : choices) {
    if (name_of(choice) == text::lower_case(text::trim(text))) return choice;
    names += (names.empty() ? "" : ", ") + name_of(choice);
  }
  return text::invalid_argument(fmt::format("{} is not one of {}", text::quote(text), names));
}

}  // namespace fpgacm::cli
