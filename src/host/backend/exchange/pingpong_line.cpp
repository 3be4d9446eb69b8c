#include "host/backend/exchange/pingpong_line.hpp"

#include <charconv>

#include "text/format.hpp"

namespace fpgacm::host {
namespace {

template <class T>
bool read_hex(std::string_view digits, T& value) {
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), value, 16);
  return error == std::errc{} && end == digits.data() + digits.size();
}

}  // namespace

std::string encode(const PingpongLine& line) {
  return fmt::format("{:04x}:{:06x}:{:06x}:{:016x}{:016x}", line.lid.value, line.qpn.value,
                     line.send_psn.value, line.gid.prefix(), line.gid.guid().value) +
         '\0';
}

std::optional<PingpongLine> decode_pingpong_line(std::string_view text) {
  if (text.size() != PingpongLine::kSize || text[4] != ':' || text[11] != ':' || text[18] != ':')
    return std::nullopt;
  PingpongLine line;
  std::uint64_t prefix = 0;
  Guid guid;
  if (!read_hex(text.substr(0, 4), line.lid.value) ||
      !read_hex(text.substr(5, 6), line.qpn.value) ||
      !read_hex(text.substr(12, 6), line.send_psn.value) ||
      !read_hex(text.substr(19, 16), prefix) || !read_hex(text.substr(35, 16), guid.value)) {
    return std::nullopt;
  }
  line.gid = Gid::from(prefix, guid);
  return line;
}

}  // namespace fpgacm::host
