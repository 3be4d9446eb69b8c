// Addresses, values and keys, as hardware engineers type them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <fpgacm/error.hpp>

namespace fpgacm::text {

/// Hex after `0x` or decimal, with `_` between any two digits. `what` names it in the error.
Result<std::uint64_t> parse_register_number(std::string_view text, std::string_view what,
                                            unsigned bits);

/// "0x00000040".
std::string address(std::uint64_t value);

/// FPGACM_KEY, unless that is empty or not set. An error does not repeat it.
Result<std::optional<std::uint64_t>> key_from_environment();

}  // namespace fpgacm::text
