// The value of --rotate.
#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

#include <fpgacm/host.hpp>

namespace fpgacm::cli {

/// A size or a time.
using Rotation = std::variant<std::uint64_t, Milliseconds>;

/// "1G", "600s", "10min" or "1.5h".
Result<Rotation> parse_rotation(std::string_view value);

}  // namespace fpgacm::cli
