#include "mad/ip_cm.hpp"

#include <algorithm>

namespace fpgacm::mad {
namespace {

std::uint32_t ipv4_of(const Gid& address) {
  return static_cast<std::uint32_t>(address.guid().value);
}

// Linux owns the first byte of any request, and reads the second as an IP version.
bool can_go_without_header(Bytes data) {
  return data.size() < 2 ? data.empty() || data[0] == 0
                         : data[0] == 0 && data[1] >> 4U != 4 && data[1] >> 4U != 6;
}

// A header is of version 0, and for IPv4 or IPv6.
bool has_header(ServiceId service, Bytes data) {
  return data.size() >= IpCmHeader::kSize && data[0] == 0 &&
         (data[1] >> 4U == 4 || data[1] >> 4U == 6) && port_space(service);
}

}  // namespace

std::optional<PortSpace> port_space(ServiceId service) {
  const auto space = static_cast<PortSpace>(service.value >> 16U);
  const bool is_known = space == PortSpace::kTcp || space == PortSpace::kUdp ||
                        space == PortSpace::kIb || space == PortSpace::kIpoib;
  return is_known && service.value >> 32U == 0 ? std::optional{space} : std::nullopt;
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
  if (!has_header(service, private_data)) return std::nullopt;
  return decode_at<IpCmHeader>(private_data);
}

Bytes consumer_data(ServiceId service, Bytes private_data) {
  return private_data.subspan(has_header(service, private_data) ? IpCmHeader::kSize : 0);
}

bool rewrite_for_af_ib(ServiceId service, const Path& path, MutableBytes private_data) {
  auto header = find_ip_cm_header(service, private_data);
  if (!header || path.remote_lid == Lid{} || header->destination_address != path.remote_gid) {
    return false;
  }
  const Bytes data = private_data.subspan(IpCmHeader::kSize);
  if (can_go_without_header(data)) {
    std::fill(std::copy(data.begin(), data.end(), private_data.begin()), private_data.end(), 0);
    return true;
  }
  header->ip_version = 0;
  return static_cast<bool>(encode_at(*header, private_data));
}

Bytes consumer_data(ServiceId service, const Path& arrival, Bytes private_data) {
  if (!port_space(service) || private_data.size() < IpCmHeader::kSize) return private_data;
  const auto header = decode_at<IpCmHeader>(private_data);
  const bool holds_gids = header.ip_version == 0 && header.source_address == arrival.remote_gid &&
                          header.destination_address == arrival.local_gid;
  return holds_gids ? private_data.subspan(IpCmHeader::kSize)
                    : consumer_data(service, private_data);
}

}  // namespace fpgacm::mad
