// The RDMA IP CM header, which starts the private data of a REQ or SIDR_REQ to an IP service.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <fpgacm/ids.hpp>
#include <fpgacm/path.hpp>

#include "mad/field.hpp"

namespace fpgacm::mad {

struct IpCmHeader {
  static constexpr const char* kName = "IP_CM_HEADER";
  static constexpr std::size_t kSize = 36;

  std::uint8_t major_version = 0;
  std::uint8_t minor_version = 0;
  std::uint8_t ip_version = 0;
  std::uint16_t source_port = 0;
  Gid source_address;  ///< IPv4 follows twelve zero bytes here, unlike in a GID.
  Gid destination_address;

  static constexpr void layout(auto& t) {
    t.field("major_version", &IpCmHeader::major_version, at(0), 4);
    t.field("minor_version", &IpCmHeader::minor_version, at(0, 4), 4);
    t.field("ip_version", &IpCmHeader::ip_version, at(1), 4);
    t.reserved(at(1, 4), 4);
    t.field("source_port", &IpCmHeader::source_port, at(2), 16);
    t.field("source_address", &IpCmHeader::source_address, at(4), 128);
    t.field("destination_address", &IpCmHeader::destination_address, at(20), 128);
  }
};

/// The IP CM range that a ServiceID lies in, if any.
std::optional<PortSpace> port_space(ServiceId service);

constexpr std::uint16_t service_port(ServiceId service) {
  return static_cast<std::uint16_t>(service.value);
}

/// From addresses in the form of GIDs. The destination decides the IP version.
IpCmHeader make_ip_cm_header(const Gid& source, std::uint16_t source_port, const Gid& destination);

/// Nothing on the wire marks a header, so this goes by the ServiceID's range and the versions.
std::optional<IpCmHeader> find_ip_cm_header(ServiceId service, Bytes private_data);

/// The private data behind the header, or all of it if there is none.
Bytes consumer_data(ServiceId service, Bytes private_data);

/// Linux takes a header that holds GIDs only by way of an IPoIB interface, and without one refuses
/// the request as its consumer would. This rewrites the private data for a second try, as an AF_IB
/// client sends it: with no header or, if Linux would mistake the data for one, IP version 0.
/// False, with nothing changed, unless the path is InfiniBand's and the header holds its GIDs.
bool rewrite_for_af_ib(ServiceId service, const Path& path, MutableBytes private_data);

/// As `consumer_data`, but it also knows the header of IP version 0, by the GIDs of the path that
/// the request came by.
Bytes consumer_data(ServiceId service, const Path& arrival, Bytes private_data);

}  // namespace fpgacm::mad
