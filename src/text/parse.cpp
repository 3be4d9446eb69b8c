#include "text/parse.hpp"

#include <arpa/inet.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <utility>

#include "text/format.hpp"

namespace fpgacm {
namespace {

using text::invalid_argument;
using text::quote;

bool strip_prefix(std::string_view& text, std::string_view lower_case_prefix) {
  const auto same = [](char wanted, char typed) {
    return wanted == (typed >= 'A' && typed <= 'Z' ? typed - 'A' + 'a' : typed);
  };
  if (text.size() < lower_case_prefix.size() ||
      !std::equal(lower_case_prefix.begin(), lower_case_prefix.end(), text.begin(), same)) {
    return false;
  }
  text.remove_prefix(lower_case_prefix.size());
  return true;
}

std::optional<std::uint64_t> digits(std::string_view text, int base) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// Four groups of 16 bits, or eight of 8.
std::optional<std::uint64_t> grouped_guid(std::string_view text) {
  const auto groups = static_cast<std::size_t>(std::count(text.begin(), text.end(), ':')) + 1;
  if (groups != 4 && groups != 8) return std::nullopt;
  const std::size_t width = 16 / groups;
  std::uint64_t guid = 0;
  for (std::size_t i = 0; i < groups; ++i) {
    const std::string_view group = text.substr(0, text.find(':'));
    const auto value = digits(group, 16);
    // Eight short groups could as well be a GID, so bytes need both their digits.
    if (!value || group.size() > width || (groups == 8 && group.size() < width))
      return std::nullopt;
    guid = guid << (4 * width) | *value;
    text.remove_prefix(std::min(text.size(), group.size() + 1));
  }
  return guid;
}

}  // namespace

Result<Guid> parse_guid(std::string_view text) {
  std::string_view rest = text::trim(text);
  strip_prefix(rest, "0x");
  const auto value =
      rest.find(':') == std::string_view::npos ? digits(rest, 16) : grouped_guid(rest);
  if (!value) {
    return invalid_argument(quote(text) + " is not a GUID",
                            "Write its 16 hex digits as 0x0002c90300a1b2c3 or 0002:c903:00a1:b2c3");
  }
  if (*value == 0) return invalid_argument("a GUID cannot be zero");
  return Guid{*value};
}

Result<Gid> parse_gid(std::string_view text) {
  std::string_view rest = text::trim(text);
  if (rest.starts_with('[') && rest.ends_with(']')) rest = rest.substr(1, rest.size() - 2);
  const std::string address{rest};
  if (address.find('\0') == std::string::npos) {
    Gid gid;
    in_addr ipv4{};
    if (inet_pton(AF_INET6, address.c_str(), gid.bytes.data()) == 1) return gid;
    if (inet_pton(AF_INET, address.c_str(), &ipv4) == 1) return Gid::from_ipv4(ntohl(ipv4.s_addr));
  }
  return invalid_argument(quote(text) + " is not a GID or an IP address",
                          "Write it as fe80::2:c903:a1:b2c3 or 192.0.2.7");
}

Result<ServiceId> parse_service_id(std::string_view text) {
  using Range = std::pair<std::string_view, PortSpace>;
  std::string_view rest = text::trim(text);
  for (const auto& [prefix, space] :
       {Range{"tcp:", PortSpace::kTcp}, Range{"udp:", PortSpace::kUdp},
        Range{"ib:", PortSpace::kIb}}) {
    if (!strip_prefix(rest, prefix)) continue;
    const auto port = text::parse_number(rest, "port", 1, 0xffff);
    if (!port) return port.error();
    return ip_service(space, static_cast<std::uint16_t>(*port));
  }
  const auto number = text::parse_number(rest, "ServiceID", 0, ServiceId::kMax);
  if (number) return ServiceId{*number};
  return invalid_argument(quote(text) + " is not a ServiceID",
                          "Give a 64-bit number (hex after 0x), or tcp:PORT, udp:PORT or ib:PORT");
}

namespace text {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpace)));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

Result<std::uint64_t> parse_number(std::string_view text, std::string_view what, std::uint64_t min,
                                   std::uint64_t max) {
  std::string_view rest = trim(text);
  const bool is_hex = strip_prefix(rest, "0x");
  // A leading zero is more often hex without its 0x than decimal, so it is not guessed at.
  if (!is_hex && rest.size() > 1 && rest.front() == '0' && rest[1] != '.') {
    return invalid_argument(fmt::format("the {} {} has a leading zero", what, quote(text)),
                            "Write hex after 0x, and decimal without leading zeros");
  }
  const auto value = digits(rest, is_hex ? 16 : 10);
  if (value && *value >= min && *value <= max) return *value;
  return invalid_argument(
      fmt::format("the {} must be a number from {} to {}, not {}", what, min, max, quote(text)));
}

std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

Result<std::size_t> parse_choice(std::string_view text, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, lower_case(trim(text)));
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  return invalid_argument(fmt::format("{} is not one of {}", quote(text), fmt::join(names, ", ")));
}

Result<std::vector<std::uint8_t>> parse_hex_bytes(std::string_view text) {
  std::string_view rest = trim(text);
  strip_prefix(rest, "0x");
  std::vector<std::uint8_t> bytes;
  while (!rest.empty()) {
    const auto byte = digits(rest.substr(0, 2), 16);
    if (!byte || rest.size() < 2) {
      return invalid_argument(
          fmt::format("{} is not hex: byte {} needs two hex digits", quote(text), bytes.size() + 1),
          "Write bytes as 00ff10 or 00:ff:10");
    }
    bytes.push_back(static_cast<std::uint8_t>(*byte));
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(": ", 2)));
  }
  return bytes;
}

}  // namespace text
}  // namespace fpgacm
