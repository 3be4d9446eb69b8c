// GRO can merge a packet into a batch that the kernel gives to another process. That one sends it
// to the port again, alone, with a trailer that says where it came from.
#pragma once

#include <optional>

#include "port/udp/datagram.hpp"

namespace fpgacm::port {

/// Only those that share the port know it, so nobody else can claim a source address in this way.
using RelayKey = mad::Octets<16>;

/// By `socket`, which is of `family`. False if it could not be sent.
bool relay(int socket, int family, const UdpDatagram& packet, const RelayKey& key);
/// The packet as it first came, if this is one that was relayed. Such a datagram is no `is_packet`.
std::optional<UdpDatagram> relayed_packet(const UdpDatagram& datagram, const RelayKey& key);

}  // namespace fpgacm::port
