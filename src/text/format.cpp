#include "text/format.hpp"

#include <cctype>

#include <arpa/inet.h>
#include <fmt/compile.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "mad/ip_cm.hpp"
#include "text/utf8.hpp"

namespace fpgacm {

std::string to_string(Guid guid) { return text::hex_number(guid.value, 16); }
std::string to_string(Lid lid) { return std::to_string(lid.value); }
std::string to_string(Srqn srq) { return text::hex_number(srq.value, 6); }
std::string to_string(Qpn qpn) { return text::hex_number(qpn.value, 6); }
std::string to_string(Psn psn) { return text::hex_number(psn.value, 6); }
std::string to_string(ServiceId service) { return text::hex_number(service.value, 16); }
std::string to_string(PKey pkey) { return text::hex_number(pkey.value, 4); }
std::string to_string(QKey qkey) { return text::hex_number(qkey.value, 8); }
std::string to_string(CommId id) { return text::hex_number(id.value, 8); }

std::string to_string(const Gid& gid) {
  const auto& bytes = gid.bytes;
  if (gid.is_ipv4()) {
    return fmt::format(FMT_COMPILE("{}.{}.{}.{}"), bytes[12], bytes[13], bytes[14], bytes[15]);
  }
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  return inet_ntop(AF_INET6, bytes.data(), buffer.data(), buffer.size());
}

std::string to_string(QpType type) {
  if (type == QpType::kRc) return "rc";
  return type == QpType::kUc ? "uc" : "xrc";
}

std::string to_string(const Error& error) {
  return error.next_step.empty() ? error.cause : error.cause + ". " + error.next_step;
}

namespace text {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";

void append_hex(std::string& out, std::uint8_t byte) {
  out += kHexDigits[byte >> 4U];
  out += kHexDigits[byte & 0xfU];
}

}  // namespace

// Several times faster than a format string, and a trace has millions of these.
void append_hex_number(std::uint64_t value, std::size_t digits, std::string& out) {
  std::array<char, 18> number{};
  std::size_t start = number.size();
  for (; value != 0 || number.size() - start < digits; value >>= 4U) {
    number[--start] = kHexDigits[value & 0xfU];
  }
  number[--start] = 'x';
  number[--start] = '0';
  out.append(&number[start], number.size() - start);
}

std::string hex_number(std::uint64_t value, std::size_t digits) {
  std::string out;
  append_hex_number(value, digits, out);
  return out;
}

std::string hex(Bytes bytes) {
  std::string out;
  out.reserve(bytes.size() * 2);
  for (const std::uint8_t byte : bytes) append_hex(out, byte);
  return out;
}

Bytes without_trailing_zeros(Bytes bytes) {
  while (!bytes.empty() && bytes.back() == 0) bytes = bytes.first(bytes.size() - 1);
  return bytes;
}

std::string escape(std::string_view outside_text) {
  std::string out;
  while (!outside_text.empty()) {
    const Character next = take_character(outside_text);
    if (next.kind == Character::Kind::kPlain && next.code != '\\') {
      out += next.bytes;
      continue;
    }
    for (const char byte : next.bytes) {
      out += "\\x";
      append_hex(out, static_cast<std::uint8_t>(byte));
    }
  }
  return out;
}

std::string escape(Bytes outside_text) {
  return escape(std::string{outside_text.begin(), outside_text.end()});
}

std::string escape_xml(std::string_view words) {
  std::string out;
  while (!words.empty()) {
    const Character next = take_character(words);
    if (next.code == '<' || next.code == '>' || next.code == '&' || next.code == '"') {
      out += fmt::format("&#{};", static_cast<unsigned>(next.code));
    } else if (next.code == '\n' || next.code == '\\') {
      out += next.bytes;
    } else {
      out += escape(next.bytes);
    }
  }
  return out;
}

std::string quote(std::string_view outside_text) {
  constexpr std::size_t kLongest = 200;
  std::string inner = escape(cut(outside_text, kLongest));
  // A quote mark before a space or punctuation would pass for the end of the quotation.
  for (std::size_t at = inner.find('\''); at < inner.size() - 1; at = inner.find('\'', at + 1)) {
    const auto next = static_cast<unsigned char>(inner[at + 1]);
    if (next < 0x80 && std::isalnum(next) == 0) inner.replace(at, 1, "\\x27");
  }
  return fmt::format("'{}{}'", inner, outside_text.size() > kLongest ? "..." : "");
}

std::string service_name(ServiceId service) {
  const auto space = mad::port_space(service);
  const std::uint16_t port = mad::service_port(service);
  if (space == PortSpace::kTcp) return fmt::format("tcp:{}", port);
  if (space == PortSpace::kUdp) return fmt::format("udp:{}", port);
  if (space == PortSpace::kIb) return fmt::format("ib:{}", port);
  return to_string(service);
}

std::string rate_name(std::uint8_t code) {
  static constexpr std::array<double, 25> kGigabits{0,   0,   2.5, 10,  30,  5,   20,  40,  60,
                                                    80,  120, 14,  56,  112, 168, 25,  100, 200,
                                                    300, 28,  50,  400, 600, 800, 1200};
  if (code == 0) return "the port's rate";
  if (code == 1 || code >= kGigabits.size()) return fmt::format("rate code {}", code);
  return fmt::format("{:g} Gb/s", kGigabits[code]);
}

std::string duration(Duration length) {
  const double seconds = std::chrono::duration<double>(length).count();
  if (seconds >= 999.5) return fmt::format("{:.0f} s", seconds);
  if (seconds >= 0.9995) return fmt::format("{:.3g} s", seconds);
  if (seconds >= 0.9995e-3) return fmt::format("{:.3g} ms", seconds * 1e3);
  return fmt::format("{:.3g} us", seconds * 1e6);
}

std::string seconds(Duration length, unsigned decimals) {
  constexpr std::int64_t kBillion = 1'000'000'000;
  std::string out = length < Duration::zero() ? "-" : "";
  out += fmt::format_int{std::abs(length.count() / kBillion)}.c_str();
  out += '.';
  // The added billion keeps the fraction's leading zeros.
  return out.append(fmt::format_int{kBillion + std::abs(length.count() % kBillion)}.data() + 1,
                    decimals);
}

Error invalid_argument(std::string cause, const Advice& next_step) {
  return error(ErrorCode::kInvalidArgument, std::move(cause), next_step);
}

Error system_error(std::string_view action, int error_number, const Advice& next_step) {
  const bool denied = error_number == EACCES || error_number == EPERM;
  return error(denied ? ErrorCode::kPermissionDenied : ErrorCode::kSystem,
               fmt::format("{}: {}", action, std::generic_category().message(error_number)),
               next_step);
}

}  // namespace text
}  // namespace fpgacm
