// What the commands do with datagrams, and how they show them.
#pragma once

#include <span>

#include <fpgacm/host.hpp>

#include "cli/output.hpp"

namespace fpgacm::cli {

/// udaddy has no option for its port, so `--app echo` adds this to the default services.
inline constexpr ServiceId kUdaddyService = ip_service(PortSpace::kUdp, 7174);

void report_lookup(Output& output, ServiceId service, const LookupResult& found);
void report_datagram(Output& output, const ReceivedDatagram& datagram);

/// Serves those that the back end can, as the device does. An error if that is none of them.
Result<> offer_datagrams(Host& host, std::span<const ServiceId> services,
                         const AcceptOptions& options);
/// Shows those that have come, and with `echo` returns them.
void show_datagrams(Host& host, Output& output, bool echo);

}  // namespace fpgacm::cli
