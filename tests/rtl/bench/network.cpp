#include "rtl/bench/network.hpp"

#include <algorithm>

#include "judge/crc32.hpp"

namespace fpgacm::board::bench {
namespace {

constexpr std::uint64_t kHostMac = 0x0200'0000'0001, kBroadcast = 0xffff'ffff'ffff;
constexpr std::uint32_t kHostIp = 0xc000'0201;
constexpr unsigned kIpv4 = 0x0800, kArp = 0x0806, kVlanTag = 0x8100;

void append(Buffer& bytes, std::uint64_t value, unsigned size) {
  while (size-- > 0) bytes.push_back(static_cast<std::uint8_t>(value >> (8 * size)));
}

Buffer ethernet_header(std::uint64_t to, std::uint64_t from, unsigned vlan, unsigned type) {
  Buffer header;
  append(header, to, 6);
  append(header, from, 6);
  if (vlan != 0) append(header, kVlanTag << 16U | vlan, 4);
  append(header, type, 2);
  return header;
}

Buffer datagram(std::uint64_t mac, std::uint32_t ip, unsigned vlan, std::uint64_t ip_length) {
  Buffer frame = ethernet_header(mac, kHostMac, vlan, kIpv4);
  const std::size_t size = frame.size() + ip_length;
  append(frame, 0x4500'0000 | ip_length, 4);
  append(frame, 0x0000'4000'4011'0000, 8);  // UDP.
  append(frame, std::uint64_t{kHostIp} << 32U | ip, 8);
  append(frame, 0x0009'0009, 4);  // The ports.
  append(frame, (ip_length - 20) << 16U, 4);
  frame.resize(size, 0x11);
  return frame;
}

Buffer arp_for_another(unsigned vlan) {
  Buffer frame = ethernet_header(kBroadcast, kHostMac, vlan, kArp);
  append(frame, 0x0001'0800'0604'0001, 8);
  append(frame, kHostMac, 6);
  append(frame, kHostIp, 4);
  append(frame, 0, 6);
  append(frame, kBoardIp + 1, 4);
  return frame;
}

}  // namespace

Buffer frame_to_board(mad::Packet packet, unsigned vlan) {
  packet.path = {.local_gid = Gid::from_ipv4(kHostIp),
                 .remote_gid = Gid::from_ipv4(kBoardIp),
                 .hop_limit = 64};
  Buffer frame = ethernet_header(kBoardMac, kHostMac, vlan, kIpv4);
  const std::size_t start = frame.size();
  frame.resize(start + mad::kMaxFrameSize - mad::kMaxPayload + packet.payload.size());
  const auto encoded = mad::encode_frame({.link = mad::Link::kRoceV2, .crc32 = judge::fast_crc32},
                                         packet, MutableBytes{frame}.subspan(start));
  frame.resize(start + encoded->size());
  return frame;
}

mad::Packet packet_from_board(Bytes frame, unsigned vlan) {
  const Buffer header = ethernet_header(kHostMac, kBoardMac, vlan, kIpv4);
  require(std::ranges::equal(header, frame.first(header.size())), "a wrong Ethernet header");
  const auto decoded = mad::decode_frame(mad::Link::kRoceV2, frame.subspan(header.size()));
  require(static_cast<bool>(decoded), "a frame is no RoCE packet");
  require(!mad::wrong_checksum(mad::Link::kRoceV2, *decoded, judge::fast_crc32),
          "a wrong checksum");
  return decoded->packet;
}

Buffer foreign_frame(std::uint64_t count, unsigned vlan) {
  switch (count % 4) {
    case 0: return arp_for_another(vlan);
    case 1: return datagram(kBroadcast, ~0U, vlan, 1500);
    case 2: return datagram(kBoardMac, kBoardIp, vlan, 9000);
    default: return frame_to_board({.bth = {.destination_qp = Qpn{0x100}}}, vlan + 1);
  }
}

}  // namespace fpgacm::board::bench
