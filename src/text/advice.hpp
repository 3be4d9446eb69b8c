// What to do next, in words that may name options. A cause names none, so it is plain text.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <fpgacm/error.hpp>

namespace fpgacm::text {

/// Text is never searched, so only an OptionId can name an option.
class Advice {
 public:
  Advice() = default;
  // NOLINTBEGIN(google-explicit-constructor): a next step is most often a plain string.
  Advice(const char* words) : Advice(std::string{words}) {}
  Advice(std::string_view words) : Advice(std::string{words}) {}
  Advice(std::string words);
  Advice(OptionId option, std::string value = {});
  // NOLINTEND(google-explicit-constructor)

  /// Its next step. What was added to the plain `next_step`, or put in its place, counts as words.
  static Advice of(const Error& error);
  /// Each `{}` of `pattern` becomes the next of `fillings`.
  static Advice fill(std::string_view pattern, std::initializer_list<Advice> fillings);

  /// Marks all of it as what `without(option)` leaves out.
  [[nodiscard]] Advice needing(OptionId option) const;
  [[nodiscard]] Advice without(OptionId option) const;

  [[nodiscard]] bool empty() const { return parts_.empty(); }
  [[nodiscard]] std::string spelled(Spelling spelling) const;
  /// Makes it the error's next step.
  void put_in(Error& error) const;

 private:
  void append(const Advice& more);

  std::vector<AdvicePart> parts_;
};

template <class>
using Filling = std::string_view;

/// `advice("Give {} or {}", OptionId::kBind, Advice{OptionId::kPort, "2"})`. Only `{}` is known.
template <class... Args>
Advice advice(fmt::format_string<Filling<Args>...> pattern, Args&&... args) {
  const fmt::string_view view = pattern;
  return Advice::fill({view.data(), view.size()}, {Advice{std::forward<Args>(args)}...});
}

Error error(ErrorCode code, std::string cause, const Advice& next_step);

/// An option's name, with `value` if that is not empty.
std::string spell(OptionId option, std::string_view value, Spelling spelling);

}  // namespace fpgacm::text
