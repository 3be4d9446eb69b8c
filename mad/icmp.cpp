#include "mad/icmp.hpp"

#include <algorithm>

#include "mad/crc.hpp"
#include "mad/packet_headers.hpp"

namespace fpgacm::mad {
namespace {

constexpr std::uint8_t kNextHeaderIcmp4 = 1;
constexpr std::uint8_t kNextHeaderIcmp6 = 58;
constexpr std::size_t kLongestPacket = 0xffff;

// `message` starts at the ICMP header. ICMPv6 also covers the addresses, length and next header.
std::uint16_t checksum_of(const Icmp& icmp, Bytes message) {
  if (icmp.source.is_ipv4()) return internet_checksum(message);
  const auto sum_of = [](const Gid& ip) { return 0xffffU - internet_checksum(ip.bytes); };
  const auto size = static_cast<std::uint32_t>(message.size());
  return internet_checksum(
      message, sum_of(icmp.source) + sum_of(icmp.destination) + size + kNextHeaderIcmp6);
}

// Each of these fills in what its header says, and returns what the packet carries.

Expected<Bytes, IcmpError> open_icmp4(Bytes bytes, Icmp& icmp) {
  if (bytes.size() < Ipv4Header::kSize) return IcmpError::kMalformed;
  const auto ip = decode_at<Ipv4Header>(bytes);
  const bool plain = ip.header_words == 5 && !ip.more_fragments && ip.fragment_offset == 0;
  if (!plain || ip.protocol != kNextHeaderIcmp4) return IcmpError::kOtherTraffic;
  if (internet_checksum(bytes.first(Ipv4Header::kSize)) != 0) return IcmpError::kBadChecksum;
  if (ip.total_length < Ipv4Header::kSize || ip.total_length > bytes.size()) {
    return IcmpError::kMalformed;
  }
  icmp.source = Gid::from_ipv4(ip.source);
  icmp.destination = Gid::from_ipv4(ip.destination);
  icmp.hop_limit = ip.time_to_live;
  return bytes.first(ip.total_length).subspan(Ipv4Header::kSize);
}

Expected<Bytes, IcmpError> open_icmp6(Bytes bytes, Icmp& icmp) {
  if (bytes.size() < Grh::kSize) return IcmpError::kMalformed;
  const auto ip = decode_at<Grh>(bytes);
  if (ip.version != 6 || ip.next_header != kNextHeaderIcmp6) return IcmpError::kOtherTraffic;
  const bool poses_as_ipv4 = ip.sgid.is_ipv4() || ip.dgid.is_ipv4();
  if (poses_as_ipv4 || Grh::kSize + ip.payload_length > bytes.size()) return IcmpError::kMalformed;
  icmp.source = ip.sgid;
  icmp.destination = ip.dgid;
  icmp.hop_limit = ip.hop_limit;
  return bytes.subspan(Grh::kSize, ip.payload_length);
}

// `out` is the whole packet.
Encoded encode_ip_header(const Icmp& icmp, MutableBytes out) {
  if (!icmp.source.is_ipv4()) {
    return encode_at(Grh{.payload_length = static_cast<std::uint16_t>(out.size() - Grh::kSize),
                         .next_header = kNextHeaderIcmp6,
                         .hop_limit = icmp.hop_limit,
                         .sgid = icmp.source,
                         .dgid = icmp.destination},
                     out);
  }
  Ipv4Header ip{.total_length = static_cast<std::uint16_t>(out.size()),
                .time_to_live = icmp.hop_limit,
                .protocol = kNextHeaderIcmp4,
                .source = static_cast<std::uint32_t>(icmp.source.guid().value),
                .destination = static_cast<std::uint32_t>(icmp.destination.guid().value)};
  if (const Encoded unsummed = encode_at(ip, out); !unsummed) return unsummed;
  ip.checksum = internet_checksum(out.first(Ipv4Header::kSize));
  return encode_at(ip, out);
}

}  // namespace

Expected<Icmp, IcmpError> decode_icmp(Bytes bytes) {
  Icmp icmp;
  const bool ipv4 = !bytes.empty() && bytes[0] >> 4U == 4;
  const auto message = ipv4 ? open_icmp4(bytes, icmp) : open_icmp6(bytes, icmp);
  if (!message) return message.error();
  if (message->size() < IcmpHeader::kSize) return IcmpError::kMalformed;
  if (checksum_of(icmp, *message) != 0) return IcmpError::kBadChecksum;
  const auto header = decode_at<IcmpHeader>(*message);
  icmp.type = header.type;
  icmp.code = header.code;
  icmp.body = message->subspan(IcmpHeader::kSize);
  return icmp;
}

Bytes encode_icmp(const Icmp& icmp, MutableBytes out) {
  const std::size_t start = icmp.source.is_ipv4() ? Ipv4Header::kSize : Grh::kSize;
  const std::size_t size = start + IcmpHeader::kSize + icmp.body.size();
  if (size > std::min(out.size(), kLongestPacket)) return {};
  const MutableBytes packet = out.first(size);
  const MutableBytes message = packet.subspan(start);
  std::copy(icmp.body.begin(), icmp.body.end(), message.data() + IcmpHeader::kSize);
  IcmpHeader header{.type = icmp.type, .code = icmp.code};
  if (!encode_ip_header(icmp, packet) || !encode_at(header, message)) return {};
  header.checksum = checksum_of(icmp, message);
  return encode_at(header, message) ? Bytes{packet} : Bytes{};
}

}  // namespace fpgacm::mad
