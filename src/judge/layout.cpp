#include "judge/layout.hpp"

#include <algorithm>
#include <array>

#include "judge/byte_order.hpp"
#include "judge/crc32.hpp"
#include "judge/headers.hpp"
#include "mad/ethernet.hpp"

namespace fpgacm::judge {
namespace {

constexpr std::size_t kShortestPacket = mad::Bth::kSize + mad::kIcrcSize;
constexpr std::size_t kFcsSize = 4;

constexpr LengthField kIpv4Length{"wrong_ip_length", "ipv4.total_length", "IPv4 total length",
                                  "bytes from the start of the IP header", mad::at(2)};
constexpr LengthField kIpv6Length{"wrong_ip_length", "grh.payload_length",
                                  "payload length",  "bytes from the end of the IPv6 header or GRH",
                                  mad::at(4),        16,
                                  mad::Grh::kSize};
constexpr LengthField kUdpLength{"wrong_udp_length", "udp.length", "UDP length",
                                 "bytes from the start of the UDP header", mad::at(4)};
constexpr LengthField kLrhLength{"wrong_lrh_length",
                                 "lrh.packet_length",
                                 "LRH's packet length",
                                 "4-byte words from the start of the LRH",
                                 mad::at(4, 5),
                                 11,
                                 0,
                                 4};

Layout infiniband_layout(Bytes bytes) {
  Layout layout{.bth = mad::Lrh::kSize, .outer = &kLrhLength};
  if (mad::decode_at<mad::Lrh>(bytes).next_header != mad::LinkNext::kGrh) return layout;
  layout.bth += mad::Grh::kSize;
  layout.inner = kIpv6Length;
  layout.inner->offset += mad::at(mad::Lrh::kSize);
  layout.inner->start = layout.bth;
  return layout;
}

constexpr Layout udp_layout(std::size_t udp, bool is_ipv4) {
  LengthField length = kUdpLength;
  length.offset += mad::at(static_cast<unsigned>(udp));
  length.start = udp;
  return {udp + mad::UdpHeader::kSize, udp, is_ipv4, is_ipv4 ? &kIpv4Length : &kIpv6Length, length};
}

constexpr std::optional kUsualLayout{udp_layout(mad::Ipv4Header::kSize, true)};

std::optional<Layout> roce_v2_layout(Bytes bytes) {
  const bool is_ipv4 = bytes[0] >> 4U == 4;
  std::size_t udp = mad::Grh::kSize;
  if (is_ipv4) {
    const auto ip = mad::decode_at<mad::Ipv4Header>(bytes);
    if (ip.protocol != mad::kNextHeaderUdp || ip.fragment_offset != 0 || ip.header_words < 5)
      return std::nullopt;
    udp = std::size_t{ip.header_words} * 4;
  } else if (bytes[0] >> 4U != 6 || bytes[6] != mad::kNextHeaderUdp) {
    return std::nullopt;
  }
  if (bytes.size() < udp + mad::UdpHeader::kSize + kShortestPacket) return std::nullopt;
  if (is_ipv4 && udp == mad::Ipv4Header::kSize) return kUsualLayout;
  return udp_layout(udp, is_ipv4);
}

bool has_icrc_at(mad::Link link, const Layout& layout, Bytes bytes, std::size_t end) {
  if (end < layout.bth + kShortestPacket || end > bytes.size()) return false;
  const mad::Frame frame{.covered = bytes.first(end - mad::kIcrcSize),
                         .trailer = bytes.subspan(end - mad::kIcrcSize)};
  return mad::icrc_is_right(link, frame, fast_crc32);
}

// Any port will do for a packet that ends in its ICRC. With the ports exchanged or a port's bytes
// swapped, a sound BTH is enough.
bool is_meant_for_rdma(const Layout& layout, Bytes bytes) {
  const auto udp = mad::decode_at<mad::UdpHeader>(bytes, layout.udp);
  if (udp.destination_port == mad::kRoceV2Port) return true;
  const auto bth = mad::decode_at<mad::Bth>(bytes, layout.bth);
  if (bth.version != 0) return false;
  const bool near_miss = udp.source_port == mad::kRoceV2Port ||
                         udp.destination_port == reverse_bytes(mad::kRoceV2Port, 2);
  return (near_miss && bth.pkey == kDefaultPKey) ||
         has_icrc_at(mad::Link::kRoceV2, layout, bytes, layout.outer->end(bytes));
}

// Leaves an IPv4 header that `decode_frame` takes: five words, and no fragment.
void simplify_ipv4(std::vector<std::uint8_t>& bytes, std::size_t header_size) {
  bytes.erase(bytes.begin() + mad::Ipv4Header::kSize, bytes.begin() + header_size);
  auto ip = mad::decode_at<mad::Ipv4Header>(bytes);
  ip.header_words = 5;
  ip.more_fragments = false;
  static_cast<void>(mad::encode_at(ip, bytes));
}

void mend(const Layout& layout, MutableBytes bytes) {
  const auto set = [&](const LengthField& length) {
    mad::write_bits(bytes.data(), length.offset, length.width, length.value_for(bytes.size()));
  };
  set(*layout.outer);
  if (layout.inner) set(*layout.inner);
  if (layout.udp == 0) return;
  mad::write_bits(&bytes[layout.udp], mad::at(2), 16, mad::kRoceV2Port);
}

}  // namespace

std::optional<Layout> layout_of(mad::Link link, Bytes bytes) {
  if (bytes.size() < mad::Lrh::kSize + kShortestPacket) return std::nullopt;
  if (link == mad::Link::kRoceV2) return roce_v2_layout(bytes);
  const Layout layout = link == mad::Link::kInfiniBand
                            ? infiniband_layout(bytes)
                            : Layout{.bth = mad::Grh::kSize, .outer = &kIpv6Length};
  return bytes.size() < layout.bth + kShortestPacket ? std::nullopt : std::optional{layout};
}

std::size_t true_end(mad::Link link, const Layout& layout, Bytes bytes) {
  const std::size_t outer = layout.outer->end(bytes);
  const std::size_t inner = layout.inner ? layout.inner->end(bytes) : outer;
  const bool infiniband = link == mad::Link::kInfiniBand;
  // What a capture may have behind the ICRC: the VCRC or the FCS, or padding to the shortest frame.
  const std::size_t trimmed = bytes.size() - (infiniband ? mad::kVcrcSize : kFcsSize);
  const std::size_t unpadded = layout.bth + kShortestPacket;
  for (const std::size_t end : {outer, inner, bytes.size(), trimmed, unpadded}) {
    if (has_icrc_at(link, layout, bytes, end)) return end;
  }
  const auto fits = [&](std::size_t end) { return end >= unpadded && end <= bytes.size(); };
  if (outer == inner && fits(outer)) return outer;
  if (infiniband) return bytes.size() / 4 * 4;
  for (const std::size_t end : {bytes.size(), trimmed}) {
    if ((end == outer || end == inner) && fits(end)) return end;
  }
  return bytes.size();
}

std::optional<mad::Frame> salvage(mad::Link link, Bytes bytes, std::vector<std::uint8_t>& storage) {
  const std::optional<Layout> layout = layout_of(link, bytes);
  if (!layout || (layout->udp != 0 && !is_meant_for_rdma(*layout, bytes))) return std::nullopt;
  const std::size_t end = true_end(link, *layout, bytes);
  storage.assign(bytes.begin(), bytes.begin() + end);
  if (layout->is_ipv4) simplify_ipv4(storage, layout->udp);
  const std::optional<Layout> simple = layout_of(link, storage);
  if (!simple) return std::nullopt;
  mend(*simple, storage);
  auto frame = mad::decode_frame(link, storage);
  if (!frame) {
    // It is shorter than its opcode's headers. `check_frame` sees that by the payload.
    mad::Octets<mad::Reth::kSize + mad::Xrceth::kSize + mad::Immediate::kSize + 4> room{};
    storage.insert(storage.end(), room.begin(), room.end());
    mend(*simple, storage);
    frame = mad::decode_frame(link, storage);
    if (!frame) return std::nullopt;
    frame->packet.payload = {};
  }
  frame->bth_offset = layout->bth;
  frame->covered = bytes.first(end - mad::kIcrcSize);
  frame->trailer = bytes.subspan(end - mad::kIcrcSize);
  return *frame;
}

}  // namespace fpgacm::judge
