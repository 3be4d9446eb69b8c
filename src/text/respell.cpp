#include "text/respell.hpp"

#include <algorithm>
#include <cctype>

namespace fpgacm::text {
namespace {

bool is_word_at(std::string_view words, std::size_t at) {
  return at < words.size() &&
         (std::isalnum(static_cast<unsigned char>(words[at])) != 0 || words[at] == '_');
}

// A quote mark before a letter is an apostrophe, and ends nothing. Zero if nothing does.
std::size_t quotation_length(std::string_view rest) {
  if (!rest.starts_with('\'')) return 0;
  std::size_t end = rest.find('\'', 1);
  while (end != std::string_view::npos &&
         (is_word_at(rest, end + 1) || rest.substr(end).starts_with("''")))
    end = rest.find('\'', end + 1);
  return end == std::string_view::npos ? 0 : end + 1;
}

const Spelling* spelling_at(std::string_view rest, std::span<const Spelling> spellings) {
  const auto found = std::ranges::find_if(spellings, [&](const Spelling& spelling) {
    return rest.starts_with(spelling.in_api) && !is_word_at(rest, spelling.in_api.size());
  });
  return found == spellings.end() ? nullptr : &*found;
}

// A word with the character that follows it, so that "peer's" opens no quotation.
std::size_t word_length(std::string_view rest) {
  std::size_t length = 0;
  while (is_word_at(rest, length)) ++length;
  return std::min(length + 1, rest.size());
}

}  // namespace

std::string respell(std::string_view words, std::span<const Spelling> spellings) {
  std::string out;
  while (!words.empty()) {
    if (const Spelling* spelling = spelling_at(words, spellings)) {
      out += spelling->for_user;
      words.remove_prefix(spelling->in_api.size());
    } else {
      const std::size_t kept = std::max(quotation_length(words), word_length(words));
      out += words.substr(0, kept);
      words.remove_prefix(kept);
    }
  }
  return out;
}

}  // namespace fpgacm::text
