#include "text/advice.hpp"

#include <algorithm>

#include <fpgacm/text.hpp>

namespace fpgacm {

std::string next_step_of(const Error& error, Spelling spelling) {
  return text::Advice::of(error).spelled(spelling);
}

std::string to_string(const Error& error, Spelling spelling) {
  const std::string next_step = next_step_of(error, spelling);
  return next_step.empty() ? error.cause : error.cause + ". " + next_step;
}

namespace text {

Advice::Advice(std::string words) {
  if (!words.empty()) parts_.push_back({.text = std::move(words)});
}

Advice::Advice(OptionId option, std::string value) {
  parts_.push_back({.text = std::move(value), .option = option});
}

Advice Advice::of(const Error& error) {
  Advice known;
  known.parts_ = error.advice;
  const std::string plain = known.spelled(Spelling::kCpp);
  if (!error.next_step.starts_with(plain)) return error.next_step;
  known.append(error.next_step.substr(plain.size()));
  return known;
}

Advice Advice::fill(std::string_view pattern, std::initializer_list<Advice> fillings) {
  constexpr std::string_view kPlace = "{}";
  Advice filled;
  for (const Advice& filling : fillings) {
    const std::size_t place = pattern.find(kPlace);
    if (place == std::string_view::npos) break;
    filled.append(pattern.substr(0, place));
    filled.append(filling);
    pattern.remove_prefix(place + kPlace.size());
  }
  filled.append(pattern);
  return filled;
}

Advice Advice::needing(OptionId option) const {
  Advice marked = *this;
  for (AdvicePart& part : marked.parts_) part.needs = option;
  return marked;
}

Advice Advice::without(OptionId option) const {
  Advice rest = *this;
  std::erase_if(rest.parts_, [&](const AdvicePart& part) { return part.needs == option; });
  return rest;
}

std::string Advice::spelled(Spelling spelling) const {
  std::string words;
  for (const AdvicePart& part : parts_)
    words += part.option ? spell(*part.option, part.text, spelling) : part.text;
  return words;
}

void Advice::put_in(Error& error) const {
  const auto is_words = [](const AdvicePart& part) { return !part.option && !part.needs; };
  error.next_step = spelled(Spelling::kCpp);
  error.advice.clear();
  if (!std::ranges::all_of(parts_, is_words)) error.advice = parts_;
}

void Advice::append(const Advice& more) {
  parts_.insert(parts_.end(), more.parts_.begin(), more.parts_.end());
}

Error error(ErrorCode code, std::string cause, const Advice& next_step) {
  Error made{code, std::move(cause)};
  next_step.put_in(made);
  return made;
}

}  // namespace text
}  // namespace fpgacm
