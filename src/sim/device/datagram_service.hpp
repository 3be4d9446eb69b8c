// The table that names the device's one UD queue pair, and its SRQs, to all comers.
#pragma once

#include <span>
#include <vector>

#include "mad/sidr.hpp"

namespace fpgacm::device {

struct Options;

/// Just below the connections' queue pairs.
inline constexpr Qpn kDatagramQpn{0xff};

/// Each service, and for `tcp:PORT` also `udp:PORT`, which is where Linux looks for datagrams.
std::vector<ServiceId> datagram_services(std::span<const ServiceId> services);

/// What the device tells lookups. It borrows the options' private data.
std::vector<mad::SidrOffer> offers_of(const Options& options);

}  // namespace fpgacm::device
