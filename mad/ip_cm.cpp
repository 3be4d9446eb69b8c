#include "mad/ip_cm.hpp"

namespace fpgacm::mad {
namespace {

std::uint32_t ipv4_of(const Gid& address) {
  return static_cast<std::uint32_t>(address.guid().value);
}

}  // namespace

std::optional<PortSpace> port_space(ServiceId service) {
  for (const PortSpace space :
       {PortSpace::kTcp, PortSpace::kUdp, PortSpace::kIb, PortSpace::kIpoib}) {
    if (service == ip_service(space, service_port(service))) return space;
  }
  return std::nullopt;
}

IpCmHeader make_ip_cm_header(const Gid& source, std::uint16_t source_port, const Gid& destination) {
  IpCmHeader header{.ip_version = 6,
                    .source_port = source_port,
                    .source_address = source,
                    .destination_address = destination};
  if (destination.is_ipv4()) {
    header.ip_version = 4;
    header.source_address = Gid::from(0, Guid{source.is_ipv4() ? ipv4_of(source) : 0});
    header.destination_address = Gid::from(0, Guid{ipv4_of(destination)});
  }
  return header;
}

std::optional<IpCmHeader> find_ip_cm_header(ServiceId service, Bytes private_data) {
  if (!port_space(service) || private_data.size() < IpCmHeader::kSize) return std::nullopt;
  const auto header = decode_at<IpCmHeader>(private_data);
  const bool known_version = header.major_version == 0 && header.minor_version == 0;
  if (!known_version || (header.ip_version != 4 && header.ip_version != 6)) return std::nullopt;
  return header;
}

Bytes consumer_data(ServiceId service, Bytes private_data) {
  return private_data.subspan(find_ip_cm_header(service, private_data) ? IpCmHeader::kSize : 0);
}

}  // namespace fpgacm::mad
