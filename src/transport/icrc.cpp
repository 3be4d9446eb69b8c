// A CRC is linear: a wrong identification changes it by that error times x^n, where n counts the
// bits from there to the end. Dividing by x^n gives the error back, with no search.
#include "transport/icrc.hpp"

#include <libdeflate.h>

#include <array>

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

}  // namespace

std::uint32_t fast_crc32(std::uint32_t crc, const void* data, std::size_t size) {
  return libdeflate_crc32(crc, data, size);
}

bool icrc_can_be_right(const mad::Frame& frame) {
  const std::uint32_t difference =
      frame.stored_icrc() ^ mad::icrc(mad::Link::kRoceV2, frame.covered, fast_crc32);
  if (difference == 0) return true;
  const std::size_t words = frame.covered.size() / 4 - 1;
  if (!frame.packet.path.remote_gid.is_ipv4() || words >= kWordsBack.size()) return false;
  return (multiply(difference, kWordsBack[words]) & ~kHiddenBits) == 0;
}

}  // namespace fpgacm::transport
