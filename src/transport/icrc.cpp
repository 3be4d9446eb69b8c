// A CRC is linear: a wrong identification changes it by that error times x^n, where n counts the
// bits from there to the end. Dividing by x^n gives the error back, with no search.
#include "transport/icrc.hpp"

#include <libdeflate.h>

#include <array>
#include <optional>

namespace fpgacm::transport {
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

// What the ICRC says must change in the IPv4 header's second word, least significant byte first.
std::optional<std::uint32_t> hidden_error(const mad::Frame& frame) {
  const std::uint32_t difference =
      frame.stored_icrc() ^ mad::icrc(mad::Link::kRoceV2, frame.covered, fast_crc32);
  if (difference == 0) return 0;
  const std::size_t words = frame.covered.size() / 4 - 1;
  if (frame.covered[0] >> 4U != 4 || words >= kWordsBack.size()) return std::nullopt;
  const std::uint32_t error = multiply(difference, kWordsBack[words]);
  return (error & ~kHiddenBits) == 0 ? std::optional{error} : std::nullopt;
}

void mend_ipv4_checksum(MutableBytes frame) {
  mad::write_bits(frame.data(), mad::at(10), 16, 0);
  mad::write_bits(frame.data(), mad::at(10), 16,
                  mad::internet_checksum(frame.first(mad::Ipv4Header::kSize)));
}

}  // namespace

std::uint32_t fast_crc32(std::uint32_t crc, const void* data, std::size_t size) {
  return libdeflate_crc32(crc, data, size);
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

}  // namespace fpgacm::transport
