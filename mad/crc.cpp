#include "mad/crc.hpp"

#include <algorithm>
#include <array>

#include "mad/packet_headers.hpp"

namespace fpgacm::mad {
namespace {

// It holds the longest headers. Whole, aligned blocks of 16 suit a processor's CRC instructions.
constexpr std::size_t kHeadSize = 80;

// Firmware takes half a byte at a time, for a table of 64 bytes in place of 1 KiB. A host copies a
// short packet whole, which is quicker than to start its CRC instructions twice.
#ifdef FPGACM_SMALL_CODEC
constexpr unsigned kStepBits = 4;
constexpr std::size_t kMostCopied = kHeadSize;
#else
constexpr unsigned kStepBits = 8;
constexpr std::size_t kMostCopied = 384;
#endif

using CrcTable = std::array<std::uint32_t, 1U << kStepBits>;

constexpr CrcTable crc_table(std::uint32_t reflected_polynomial) {
  CrcTable table{};
  for (std::uint32_t index = 0; index < table.size(); ++index) {
    std::uint32_t crc = index;
    for (unsigned bit = 0; bit < kStepBits; ++bit)
      crc = crc >> 1U ^ (crc & 1U) * reflected_polynomial;
    table[index] = crc;
  }
  return table;
}

constexpr CrcTable kCrc32Table = crc_table(0xedb8'8320);
constexpr CrcTable kCrc16Table = crc_table(0xd008);

std::uint32_t shift_in(const CrcTable& table, std::uint32_t crc, Bytes bytes) {
  for (const std::uint8_t byte : bytes) {
    crc ^= byte;
    for (unsigned bit = 0; bit < 8; bit += kStepBits)
      crc = crc >> kStepBits ^ table[crc % table.size()];
  }
  return crc;
}

// Each of these sets the fields that may change in transit to ones, and returns what follows.

std::uint8_t* mask_grh(std::uint8_t* header) {
  write_bits(header, at(0, 4), 28, low_mask(28));  // Traffic class and flow label.
  header[7] = 0xff;                                // Hop limit.
  return header + Grh::kSize;
}

std::uint8_t* mask_ipv4(std::uint8_t* header) {
  header[1] = header[8] = header[10] = header[11] = 0xff;  // TOS, TTL and checksum.
  return header + Ipv4Header::kSize;
}

std::uint8_t* mask_udp(std::uint8_t* header) {
  header[6] = header[7] = 0xff;  // Checksum.
  return header + UdpHeader::kSize;
}

// `lrh` is the real one on InfiniBand, and on RoCE the eight bytes that stand for it.
std::uint8_t* mask_up_to_bth(Link link, std::uint8_t* lrh) {
  std::uint8_t* next = lrh + Lrh::kSize;
  if (link == Link::kInfiniBand &&
      decode_at<Lrh>({lrh, Lrh::kSize}).next_header != LinkNext::kGrh) {
    lrh[0] |= 0xf0U;  // Virtual lane.
    return next;
  }
  std::fill(lrh, next, std::uint8_t{0xff});
  if (link != Link::kRoceV2) return mask_grh(next);
  return mask_udp(next[0] >> 4U == 4 ? mask_ipv4(next) : mask_grh(next));
}

}  // namespace

std::uint32_t portable_crc32(std::uint32_t crc, const void* data, std::size_t size) {
  return ~shift_in(kCrc32Table, ~crc, {static_cast<const std::uint8_t*>(data), size});
}

std::uint32_t icrc(Link link, Bytes covered, Crc32 crc32) {
  alignas(16) Octets<kMostCopied> head;
  std::fill_n(head.begin(), kHeadSize, std::uint8_t{0});
  const std::size_t start = link == Link::kInfiniBand ? 0 : Lrh::kSize;
  const std::size_t room = start + covered.size() <= kMostCopied ? kMostCopied : kHeadSize;
  const std::size_t copied = std::min(covered.size(), room - start);
  std::copy_n(covered.begin(), copied, head.begin() + start);
  mask_up_to_bth(link, head.data())[4] = 0xff;  // FECN, BECN and the reserved bits beside them.
  const std::uint32_t crc = crc32(0, head.data(), start + copied);
  return crc32(crc, covered.data() + copied, covered.size() - copied);
}

std::uint16_t vcrc(Bytes covered) {
  return static_cast<std::uint16_t>(~shift_in(kCrc16Table, 0xffff, covered));
}

std::uint16_t internet_checksum(Bytes bytes, std::uint32_t sum) {
  for (std::size_t i = 1; i < bytes.size(); i += 2) sum += bytes[i - 1] << 8U | bytes[i];
  if (bytes.size() % 2 != 0) sum += bytes.back() << 8U;
  sum = (sum & 0xffffU) + (sum >> 16U);
  return static_cast<std::uint16_t>(~(sum + (sum >> 16U)));
}

}  // namespace fpgacm::mad
