// Text for people. Including this lets fmt print whatever has a to_string.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

#include <fpgacm/text.hpp>

#include "mad/timing.hpp"
#include "text/advice.hpp"

namespace fpgacm::text {

std::string hex(Bytes bytes);

/// `0x` and at least `digits` of them, which is at most 16.
std::string hex_number(std::uint64_t value, std::size_t digits);
void append_hex_number(std::uint64_t value, std::size_t digits, std::string& out);

/// Private data has no length, so this is the best guess at what the sender wrote.
Bytes without_trailing_zeros(Bytes bytes);

/// UTF-8 as it is, but a backslash, a control character or an invalid byte as `\xNN`: safe in a
/// terminal.
std::string escape(std::string_view outside_text);
std::string escape(Bytes outside_text);
/// For an element or an attribute. XML has no way to write most controls, so those are `\xNN`.
std::string escape_xml(std::string_view words);

/// Escaped, shortened if long, and in single quotes: for repeating input in an error.
std::string quote(std::string_view outside_text);

/// `tcp:7471` in an IP CM range, otherwise the number.
std::string service_name(ServiceId service);

/// "56 Gb/s", from a rate code.
std::string rate_name(std::uint8_t code);

/// "1.25 ms", "4.29 s".
std::string duration(Duration length);

/// "12.000340": exact, and cut to `decimals` places, which are at most 9.
std::string seconds(Duration length, unsigned decimals);

Error invalid_argument(std::string cause, const Advice& next_step = {});

/// "`action`: the words for `error_number`", as kPermissionDenied or kSystem.
Error system_error(std::string_view action, int error_number, const Advice& next_step = {});

template <class T>
struct ToStringFormatter : fmt::formatter<fmt::string_view> {
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(to_string(value), context);
  }
};

}  // namespace fpgacm::text

template <class Tag, class Rep, unsigned Bits>
struct fmt::formatter<fpgacm::Number<Tag, Rep, Bits>>
    : fpgacm::text::ToStringFormatter<fpgacm::Number<Tag, Rep, Bits>> {};
template <>
struct fmt::formatter<fpgacm::Gid> : fpgacm::text::ToStringFormatter<fpgacm::Gid> {};
template <>
struct fmt::formatter<fpgacm::QpType> : fpgacm::text::ToStringFormatter<fpgacm::QpType> {};
template <>
struct fmt::formatter<fpgacm::Error> : fpgacm::text::ToStringFormatter<fpgacm::Error> {};
