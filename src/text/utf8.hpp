// Text from outside, a character at a time. It need not be UTF-8.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace fpgacm::text {

struct Character {
  enum class Kind : std::uint8_t {
    kPlain,
    kControl,  ///< It can drive a terminal, break a line or reorder what is shown.
    kInvalid,  ///< One byte that starts no character.
  };

  Kind kind = Kind::kInvalid;
  std::string_view bytes;
  char32_t code = 0;
};

/// Removes the first from `text`, which is not empty.
Character take_character(std::string_view& text);

/// All its characters are plain.
bool is_plain(std::string_view text);

/// Its first `most` bytes, or fewer so that no character is split.
std::string_view cut(std::string_view text, std::size_t most);

}  // namespace fpgacm::text
