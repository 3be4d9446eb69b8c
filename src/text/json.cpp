#include "text/json.hpp"

#include <fmt/format.h>

namespace fpgacm::text {

std::string json_string(std::string_view bytes) {
  std::string out = "\"";
  for (const char byte : bytes) {
    if (byte == '"' || byte == '\\') out += '\\';
    if (byte >= ' ' && byte <= '~') {
      out += byte;
    } else {
      out += fmt::format("\\u{:04x}", static_cast<unsigned char>(byte));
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
