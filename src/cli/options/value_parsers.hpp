// Parsers of an option's value: a number in a range, and one name of several.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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

/// A parser of one name of several. The shells complete its `names`.
template <class T>
class Choice {
 public:
  Choice() = default;
  Choice(std::initializer_list<std::pair<std::string_view, T>> choices) {
    for (const auto& [name, value] : choices) add(name, value);
  }

  void add(std::string_view name, T value) {
    names_.emplace_back(name);
    values_.push_back(std::move(value));
  }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  Result<T> operator()(std::string_view text) const {
    const std::vector<std::string_view> names{names_.begin(), names_.end()};
    const auto chosen = text::parse_choice(text, names);
    if (!chosen) return chosen.error();
    return values_[*chosen];
  }

 private:
  std::vector<std::string> names_;
  std::vector<T> values_;
};

/// Each value by the name that `to_string` gives it.
template <class T>
Choice<T> one_of(std::initializer_list<T> values) {
  Choice<T> choice;
  for (const T value : values) choice.add(to_string(value), value);
  return choice;
}

}  // namespace fpgacm::cli
