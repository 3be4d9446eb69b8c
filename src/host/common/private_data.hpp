// Fitting the user's private data into a message, behind the IP CM header where there is one.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <fpgacm/error.hpp>
#include <fpgacm/path.hpp>

namespace fpgacm::host {

/// `message` names what has only `room` bytes for it.
Result<> check_room(Bytes data, std::size_t room, std::string_view message);

/// As `check_room`, less the IP CM header if the service's range calls for one.
Result<> check_request_room(Bytes data, std::size_t room, ServiceId service);

/// The private data of a request to `service`: the header if its range calls for one, then `data`.
/// On InfiniBand the header holds the path's GIDs, unless the peer was given by an `ipv4` address.
std::vector<std::uint8_t> with_ip_cm_header(ServiceId service, const Path& path,
                                            std::uint16_t source_port, Bytes data,
                                            const std::optional<Gid>& ipv4 = {});

}  // namespace fpgacm::host
