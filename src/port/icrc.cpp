// A CRC is linear: a wrong identification changes it by that error times x^n, where n counts the
// bits from there to the end. Dividing by x^n gives the error back, with no search.
#include "port/icrc.hpp"

#include <endian.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace fpgacm::port {
namespace {

// Polynomials are reflected, as in the CRC's register: the top bit is x^0.
constexpr std::uint32_t kOne = 0x8000'0000;
constexpr std::uint32_t kModulus = 0xedb8'8320;
// The IPv4 header's second word, least significant byte first: identification and Don't Fragment.
constexpr std::uint32_t kHiddenBits = 0x0040'ffff;

constexpr std::uint32_t times_x(std::uint32_t a) { return a >> 1U ^ (a & 1U) * kModulus; }
constexpr std::uint32_t over_x(std::uint32_t a) {
  return (a & kOne) != 0 ? (a ^ kModulus) << 1U | 1U : a << 1U;
}

constexpr std::uint32_t multiply(std::uint32_t a, std::uint32_t b) {
  std::uint32_t product = 0;
  for (; a != 0; a <<= 1U, b = times_x(b)) product ^= (a >> 31U) * b;
  return product;
}

// x^(-32 i), for each count of words that a frame can have.
constexpr auto kWordsBack = [] {
  std::array<std::uint32_t, mad::kMaxFrameSize / 4> powers{};
  std::uint32_t power = kOne;
  for (std::uint32_t& entry : powers) {
    entry = power;
    for (int bit = 0; bit < 32; ++bit) power = over_x(power);
  }
  return powers;
}();

// Found by trying each mask at each offset, which a test does again.
constexpr auto kAliases = std::to_array<IdAlias>(
    {{93, {0x138e, false}},   {93, {0x21c7, false}},   {93, {0x3249, false}},
     {93, {0x4555, false}},   {93, {0x56db, false}},   {93, {0x6492, false}},
     {93, {0x771c, false}},   {93, {0x8aaa, false}},   {93, {0x9924, false}},
     {93, {0xab6d, false}},   {93, {0xb8e3, false}},   {93, {0xcfff, false}},
     {93, {0xdc71, false}},   {93, {0xee38, false}},   {93, {0xfdb6, false}},
     {173, {0x37b6, true}},   {305, {0xca38, true}},   {890, {0x20a1, true}},
     {1240, {0xb9d6, true}},  {1760, {0x24f6, true}},  {1776, {0x5cba, false}},
     {1834, {0x8108, true}},  {2142, {0x46d0, true}},  {2208, {0xc7e0, true}},
     {2229, {0x7f19, false}}, {2229, {0xaa11, false}}, {2229, {0xd508, false}},
     {2344, {0xdcfa, true}},  {2536, {0xb3f6, false}}, {3209, {0xc184, true}},
     {3275, {0x8293, true}},  {3288, {0x34b0, true}},  {3325, {0xca91, false}},
     {3787, {0x8d2d, true}},  {3849, {0x3549, true}},  {4081, {0xd402, true}}});

constexpr std::size_t kIpv4HeadersSize = mad::Ipv4Header::kSize + mad::UdpHeader::kSize;

// What must change in the IPv4 header's second word, least significant byte first, to change the
// ICRC of `covered` bytes by `difference`.
std::optional<std::uint32_t> hidden_error(std::uint32_t difference, std::size_t covered) {
  const std::size_t words = covered / 4 - 1;
  if (words >= kWordsBack.size()) return std::nullopt;
  const std::uint32_t error = multiply(difference, kWordsBack[words]);
  return (error & ~kHiddenBits) == 0 ? std::optional{error} : std::nullopt;
}

std::optional<std::uint32_t> hidden_error(const mad::Frame& frame) {
  const std::uint32_t difference =
      frame.stored_icrc() ^ mad::icrc(mad::Link::kRoceV2, frame.covered, fast_crc32);
  if (difference == 0) return 0;
  if (frame.covered[0] >> 4U != 4) return std::nullopt;
  return hidden_error(difference, frame.covered.size());
}

void put_16(std::uint8_t* at, std::size_t value) {
  const std::uint16_t big = htobe16(static_cast<std::uint16_t>(value));
  std::memcpy(at, &big, sizeof big);
}

// These write an IP header that ends at `udp`, with ones in each field that may change in transit,
// and return its start.

std::uint8_t* put_masked_ipv4(const PseudoHeader& header, std::size_t udp_size, std::uint8_t* udp) {
  constexpr mad::Octets<12> kFixed{0x45, 0xff, 0, 0, 0, 0, 0, 0, 0xff, mad::kNextHeaderUdp,
                                   0xff, 0xff};
  std::uint8_t* ip = udp - mad::Ipv4Header::kSize;
  std::memcpy(ip, kFixed.data(), kFixed.size());
  put_16(ip + 2, mad::Ipv4Header::kSize + udp_size);
  put_16(ip + 4, header.id.number);
  ip[6] = header.id.may_fragment ? 0 : 0x40;
  std::memcpy(ip + 12, &header.source.bytes[12], 4);
  std::memcpy(ip + 16, &header.destination.bytes[12], 4);
  return ip;
}

std::uint8_t* put_masked_ipv6(const PseudoHeader& header, std::size_t udp_size, std::uint8_t* udp) {
  constexpr mad::Octets<8> kFixed{0x6f, 0xff, 0xff, 0xff, 0, 0, mad::kNextHeaderUdp, 0xff};
  std::uint8_t* ip = udp - mad::Grh::kSize;
  std::memcpy(ip, kFixed.data(), kFixed.size());
  put_16(ip + 4, udp_size);
  std::memcpy(ip + 8, header.source.bytes.data(), sizeof(Gid));
  std::memcpy(ip + 24, header.destination.bytes.data(), sizeof(Gid));
  return ip;
}

// As `mad::icrc`, but in place and in one pass, since this is done for each packet of a stream.
std::uint32_t icrc_of(const PseudoHeader& header, MutableBytes datagram) {
  const std::size_t udp_size = mad::UdpHeader::kSize + datagram.size();
  std::uint8_t* udp = datagram.data() - mad::UdpHeader::kSize;
  put_16(udp, header.source_port);
  put_16(udp + 2, mad::kRoceV2Port);
  put_16(udp + 4, udp_size);
  put_16(udp + 6, 0xffff);
  std::uint8_t* ip = is_ipv4(header.source) ? put_masked_ipv4(header, udp_size, udp)
                                            : put_masked_ipv6(header, udp_size, udp);
  std::uint8_t* start = ip - mad::Lrh::kSize;
  std::memset(start, 0xff, mad::Lrh::kSize);
  const std::uint8_t congestion_bits = std::exchange(datagram[4], 0xff);
  const std::uint32_t icrc = fast_crc32(0, start, datagram.last(mad::kIcrcSize).data() - start);
  datagram[4] = congestion_bits;
  return icrc;
}

void mend_ipv4_checksum(MutableBytes frame) {
  mad::write_bits(frame.data(), mad::at(10), 16, 0);
  mad::write_bits(frame.data(), mad::at(10), 16,
                  mad::internet_checksum(frame.first(mad::Ipv4Header::kSize)));
}

}  // namespace

void store_icrc(const PseudoHeader& header, MutableBytes datagram) {
  const std::uint32_t icrc = htole32(icrc_of(header, datagram));
  std::memcpy(datagram.last(mad::kIcrcSize).data(), &icrc, sizeof icrc);
}

std::optional<IpId> solve_for_id(const PseudoHeader& header, MutableBytes datagram) {
  std::uint32_t stored = 0;
  std::memcpy(&stored, datagram.last(mad::kIcrcSize).data(), sizeof stored);
  const std::uint32_t difference = le32toh(stored) ^ icrc_of(header, datagram);
  if (difference == 0) return header.id;
  if (!is_ipv4(header.source)) return std::nullopt;
  const auto error = hidden_error(difference, kIpv4HeadersSize + datagram.size() - mad::kIcrcSize);
  if (!error) return std::nullopt;
  const auto number = static_cast<std::uint16_t>(*error << 8U | (*error >> 8U & 0xffU));
  return header.id ^ IpId { number, *error >> 16U != 0 };
}

std::span<const IdAlias> id_aliases(std::size_t size) {
  return {kAliases.begin(), std::ranges::lower_bound(kAliases, size, {}, &IdAlias::offset)};
}

bool icrc_can_be_right(const mad::Frame& frame) { return hidden_error(frame).has_value(); }

void restore_identification(MutableBytes frame) {
  if (frame.size() < mad::Grh::kSize || frame.size() % 4 != 0) return;
  const std::uint32_t error = hidden_error({.covered = frame.first(frame.size() - mad::kIcrcSize),
                                            .trailer = frame.last(mad::kIcrcSize)})
                                  .value_or(0);
  if (error == 0) return;
  for (unsigned i = 0; i < 4; ++i) frame[4 + i] ^= static_cast<std::uint8_t>(error >> 8 * i);
  mend_ipv4_checksum(frame);
}

void relabel(MutableBytes frame, std::uint16_t source_port, std::uint16_t identification) {
  const auto decoded = mad::decode_frame(mad::Link::kRoceV2, frame);
  if (!decoded) return;
  mad::write_bits(&frame[decoded->bth_offset - mad::UdpHeader::kSize], 0, 16, source_port);
  if (decoded->packet.path.remote_gid.is_ipv4()) {
    mad::write_bits(frame.data(), mad::at(4), 16, identification);
    mend_ipv4_checksum(frame);
  }
  const std::uint32_t icrc = mad::icrc(mad::Link::kRoceV2, decoded->covered, fast_crc32);
  for (unsigned i = 0; i < 4; ++i)
    frame[decoded->covered.size() + i] = static_cast<std::uint8_t>(icrc >> 8 * i);
}

}  // namespace fpgacm::port
