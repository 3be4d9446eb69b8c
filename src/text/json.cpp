#include "text/json.hpp"

#include <fmt/format.h>

#include "text/utf8.hpp"

namespace fpgacm::text {

std::string json_string(std::string_view bytes) {
  std::string out = "\"";
  while (!bytes.empty()) {
    const Character next = take_character(bytes);
    if (next.kind == Character::Kind::kPlain) {
      if (next.code == '"' || next.code == '\\') out += '\\';
      out += next.bytes;
    } else if (next.kind == Character::Kind::kControl) {
      out += fmt::format("\\u{:04x}", static_cast<unsigned>(next.code));
    } else {
      out += fmt::format(R"(\\x{:02x})", static_cast<unsigned char>(next.bytes.front()));
    }
  }
  return out + '"';
}

Json& Json::add_encoded(std::string_view key, std::string_view value) {
  if (!members_.empty()) members_ += ',';
  members_ += json_string(key);
  members_ += ':';
  members_ += value;
  return *this;
}

}  // namespace fpgacm::text
