// Numbers and bytes as people type them. Space around the text is ignored.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <fpgacm/text.hpp>

namespace fpgacm::text {

std::string_view trim(std::string_view text);

/// Decimal, or hex after `0x`. `what` names the value in the error.
Result<std::uint64_t> parse_number(std::string_view text, std::string_view what, std::uint64_t min,
                                   std::uint64_t max);

/// The index of one of `names`, which are in lower case. The text may be in any.
Result<std::size_t> parse_choice(std::string_view text, std::span<const std::string_view> names);
std::string lower_case(std::string_view text);

/// Pairs of hex digits, after an optional `0x`, with or without colons or spaces between them.
Result<std::vector<std::uint8_t>> parse_hex_bytes(std::string_view text);

/// A number of bytes from 1, which may end in K, M or G for 2^10, 2^20 or 2^30.
Result<std::uint64_t> parse_size(std::string_view text);

/// A positive decimal number, of at most ten years.
Result<std::chrono::nanoseconds> parse_seconds(std::string_view text);

}  // namespace fpgacm::text
