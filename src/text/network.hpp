// A block of IP addresses, as "192.0.2.0/24".
#pragma once

#include <string_view>
#include <vector>

#include <fpgacm/error.hpp>
#include <fpgacm/ids.hpp>

namespace fpgacm::text {

/// In order, and never empty: those that a host can have. That includes the ends of an IPv4 block,
/// which may lie inside a larger network: only the routes tell a broadcast address. With no prefix
/// length it is one address. A block of more than 65,536 is refused.
Result<std::vector<Gid>> parse_network(std::string_view text);

}  // namespace fpgacm::text
