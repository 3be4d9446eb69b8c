#include "text/utf8.hpp"

#include <algorithm>
#include <array>
#include <cwchar>
#include <locale>
#include <utility>

namespace fpgacm::text {
namespace {

// C0; DEL and C1; Unicode's Bidi_Control and its line separators; and two that XML forbids.
constexpr auto kControls = std::to_array<std::pair<char32_t, char32_t>>({{0, 0x1f},
                                                                         {0x7f, 0x9f},
                                                                         {0x61c, 0x61c},
                                                                         {0x200e, 0x200f},
                                                                         {0x2028, 0x202e},
                                                                         {0x2066, 0x2069},
                                                                         {0xfffe, 0xffff}});

// Unlike mbrtoc32, this facet does not depend on the program's locale.
Character decode(std::string_view text) {
  using Decoder = std::codecvt<char32_t, char8_t, std::mbstate_t>;
  std::array<char8_t, 4> bytes{};
  const char8_t* const end =
      std::copy_n(text.begin(), std::min(text.size(), bytes.size()), bytes.data());
  std::mbstate_t state{};
  char32_t code = 0;
  const char8_t* read = nullptr;
  char32_t* written = nullptr;
  std::use_facet<Decoder>(std::locale::classic())
      .in(state, bytes.data(), end, read, &code, &code + 1, written);
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;  // GCC 12 lets these through.
  if (written == &code || is_surrogate) return {Character::Kind::kInvalid, text.substr(0, 1)};
  return {Character::Kind::kPlain, text.substr(0, static_cast<std::size_t>(read - bytes.data())),
          code};
}

}  // namespace

Character take_character(std::string_view& text) {
  const char first = text.front();
  Character taken{Character::Kind::kPlain, text.substr(0, 1), static_cast<unsigned char>(first)};
  if (first < ' ' || first > '~') {
    taken = decode(text);
    const auto holds_it = [&](const auto& range) {
      return range.first <= taken.code && taken.code <= range.second;
    };
    if (taken.kind == Character::Kind::kPlain && std::ranges::any_of(kControls, holds_it))
      taken.kind = Character::Kind::kControl;
  }
  text.remove_prefix(taken.bytes.size());
  return taken;
}

bool is_plain(std::string_view text) {
  while (!text.empty()) {
    if (take_character(text).kind != Character::Kind::kPlain) return false;
  }
  return true;
}

std::string_view cut(std::string_view text, std::size_t most) {
  if (text.size() <= most) return text;
  std::size_t length = 0;
  for (std::string_view rest = text;;) {
    const std::size_t longer = length + take_character(rest).bytes.size();
    if (longer > most) return text.substr(0, length);
    length = longer;
  }
}

}  // namespace fpgacm::text
