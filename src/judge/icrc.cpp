#include "judge/icrc.hpp"

#include <array>
#include <bit>
#include <optional>
#include <string_view>
#include <vector>

#include "judge/byte_order.hpp"
#include "judge/crc32.hpp"

namespace fpgacm::judge {
namespace {

using mad::at;
constexpr unsigned kLead = mad::Lrh::kSize;

// A departure from the rules in what goes into the CRC.
struct Mistake {
  enum class Kind : std::uint8_t {
    kUnmasked,
    kOnes,
    kZeros,
    kNoLead,
    kNoPad,
    // From here on they are of the CRC's whole design.
    kMasksAsZeros,
    kEthernetLead,
    kEthernetAndLead,
    kZeroStart,
    kTopBitFirst,
  };

  std::string_view words;
  Kind kind = Kind::kUnmasked;
  unsigned offset = 0;  // In bits, from the real LRH or from the ones that stand for it.
  unsigned width = 0;
};
using Kind = Mistake::Kind;

void add_grh_masks(std::vector<Mistake>& all) {
  all.push_back({"the traffic class is not masked", Kind::kUnmasked, at(kLead, 4), 8});
  all.push_back({"the flow label is not masked", Kind::kUnmasked, at(kLead + 1, 4), 20});
  all.push_back({"the hop limit is not masked", Kind::kUnmasked, at(kLead + 7), 8});
}

void add_ipv4_mistakes(std::vector<Mistake>& all) {
  all.push_back({"the TOS is not masked", Kind::kUnmasked, at(kLead + 1), 8});
  all.push_back({"the TTL is not masked", Kind::kUnmasked, at(kLead + 8), 8});
  all.push_back({"the IPv4 checksum is not masked", Kind::kUnmasked, at(kLead + 10), 16});
  all.push_back({"the IPv4 identification is taken as 0", Kind::kZeros, at(kLead + 4), 16});
}

std::vector<Mistake> possible_mistakes(mad::Link link, const mad::Frame& frame, unsigned bth) {
  std::vector<Mistake> all;
  if (link != mad::Link::kInfiniBand) {
    all.push_back({"the eight leading bytes of ones are left out", Kind::kNoLead});
  } else if (bth == kLead) {
    all.push_back({"the virtual lane is not masked", Kind::kUnmasked, 0, 4});
    all.push_back({"the whole LRH is masked, though there is no GRH", Kind::kOnes, 0, 64});
    all.push_back({"the LRH is left out", Kind::kNoLead});
  } else {
    all.push_back({"the virtual lane is not masked", Kind::kUnmasked, 0, 4});
    all.push_back({"the LRH is not masked, though a GRH follows", Kind::kUnmasked, 4, 60});
    all.push_back({"the eight leading bytes of ones are left out", Kind::kNoLead});
  }
  if (link == mad::Link::kRoceV2 && frame.covered[0] >> 4U == 4) {
    add_ipv4_mistakes(all);
  } else if (bth > kLead) {
    add_grh_masks(all);
  }
  if (link == mad::Link::kRoceV2) {
    all.push_back({"the UDP checksum is not masked", Kind::kUnmasked, at(bth - 2), 16});
  }
  all.push_back({"byte 4 of the BTH is not masked", Kind::kUnmasked, at(bth + 4), 8});
  if (frame.packet.bth.pad_count > 0) all.push_back({"the padding is left out", Kind::kNoPad});
  return all;
}

void add_design_mistakes(std::vector<Mistake>& all, bool has_ethernet) {
  all.push_back({"the masked fields count as zeros, not as ones", Kind::kMasksAsZeros});
  all.push_back({"the register starts at 0, not at 0xffffffff", Kind::kZeroStart});
  all.push_back(
      {"the bit order is wrong: each byte is taken from its top bit (0x04c11db7), where the CRC "
       "is the reflected one (0xedb88320), stored low byte first",
       Kind::kTopBitFirst});
  if (!has_ethernet) return;
  all.push_back(
      {"it covers the Ethernet header, in place of eight bytes of ones ahead of the IP "
       "header or GRH",
       Kind::kEthernetLead});
  all.push_back({"it covers the Ethernet header too", Kind::kEthernetAndLead});
}

void fill_bits(MutableBytes bytes, const Mistake& field, bool ones) {
  for (unsigned bit = field.offset; bit < field.offset + field.width; ++bit) {
    mad::write_bits(bytes.data(), bit, 1, ones ? 1 : 0);
  }
}

constexpr std::uint32_t reverse_bits(std::uint32_t value, unsigned bits) {
  std::uint32_t reversed = 0;
  for (; bits > 0; --bits, value >>= 1U) reversed = reversed << 1U | (value & 1U);
  return reversed;
}

// A sender that makes some of the possible mistakes.
struct Sender {
  [[nodiscard]] bool makes(std::size_t index) const { return (made >> index & 1U) != 0; }
  [[nodiscard]] bool makes(Kind kind) const {
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (makes(i) && all[i].kind == kind) return true;
    }
    return false;
  }

  void mask(MutableBytes input) const {
    const bool ones = !makes(Kind::kMasksAsZeros);
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (all[i].kind == (makes(i) ? Kind::kOnes : Kind::kUnmasked)) fill_bits(input, all[i], ones);
      if (all[i].kind == Kind::kZeros && makes(i)) fill_bits(input, all[i], false);
    }
  }

  [[nodiscard]] std::uint32_t crc(std::vector<std::uint8_t> input, unsigned pad,
                                  Bytes ethernet) const {
    mask(input);
    if (makes(Kind::kNoPad)) input.resize(input.size() - pad);
    const bool replaces_lead = makes(Kind::kEthernetLead);
    if (makes(Kind::kEthernetAndLead) || replaces_lead) {
      input.insert(input.begin() + kLead, ethernet.begin(), ethernet.end());
    }
    if (makes(Kind::kNoLead) || replaces_lead) input.erase(input.begin(), input.begin() + kLead);
    const bool mirrored = makes(Kind::kTopBitFirst);
    if (mirrored) {
      for (std::uint8_t& byte : input) byte = static_cast<std::uint8_t>(reverse_bits(byte, 8));
    }
    // The library inverts the value that it is to start from.
    const std::uint32_t start = makes(Kind::kZeroStart) ? ~0U : 0U;
    const std::uint32_t sum = fast_crc32(start, input.data(), input.size());
    return mirrored ? reverse_bits(sum, 32) : sum;
  }

  const std::vector<Mistake>& all;
  unsigned made = 0;  // A bit for each of `all`.
};

// What went wrong between the CRC's register and the wire, if that is all.
std::optional<std::string_view> output_mistake(std::uint32_t crc, std::uint32_t stored) {
  if (stored == crc) return "";
  if (stored == ~crc) return "the final inversion is left out";
  if (stored == reverse_bytes(crc, 4)) return "the byte order is reversed";
  if (stored == reverse_bytes(~crc, 4)) {
    return "the final inversion is left out; the byte order is reversed";
  }
  return std::nullopt;
}

constexpr std::uint32_t kPolynomial = 0xedb8'8320;
constexpr std::uint32_t kSpoiledBit = 1U << 24U;

// Of polynomials modulo the CRC's, in its reflected form.
constexpr std::uint32_t times_x(std::uint32_t value) {
  return value >> 1U ^ ((value & 1U) != 0 ? kPolynomial : 0);
}

constexpr std::uint32_t product(std::uint32_t left, std::uint32_t right) {
  std::uint32_t sum = 0;
  for (; left != 0; left <<= 1U) {
    if (left >> 31U != 0) sum ^= right;
    right = times_x(right);
  }
  return sum;
}

// To multiply by entry n runs the CRC's register back over 2^n bytes of zeros.
constexpr auto kRewinds = [] {
  std::uint32_t factor = kPolynomial << 1U | 1U;  // 1/x.
  for (int doubling = 0; doubling < 3; ++doubling) factor = product(factor, factor);
  std::array<std::uint32_t, 32> all{};
  for (std::uint32_t& each : all) factor = product(each = factor, factor);
  return all;
}();

// A CRC is linear. So this is the change to the four bytes that start `bytes` ahead of the ICRC,
// first byte lowest, that would give that difference in it.
std::uint32_t change_behind(std::uint32_t difference, std::size_t bytes) {
  for (std::size_t n = 0; bytes != 0; ++n, bytes >>= 1U) {
    if ((bytes & 1U) != 0) difference = product(kRewinds.at(n), difference);
  }
  return difference;
}

std::uint32_t icrc_difference(mad::Link link, const mad::Frame& frame) {
  return frame.stored_icrc() ^ mad::icrc(link, frame.covered, fast_crc32);
}

bool is_uc(const mad::Frame& frame) {
  return mad::service_of(frame.packet.bth.opcode) == mad::Service::kUc;
}

std::optional<Rewrite> solve(Rewrite field, Bytes covered, std::uint32_t difference) {
  const std::uint32_t change = change_behind(difference, covered.size() - field.offset);
  if (change == 0 || change > UINT16_MAX) return std::nullopt;
  field.seen = static_cast<std::uint16_t>(mad::read_bits(&covered[field.offset], 0, 16));
  field.sent = static_cast<std::uint16_t>(field.seen ^ reverse_bytes(change, 2));
  return field;
}

}  // namespace

bool is_spoiled(mad::Link link, const mad::Frame& frame) {
  return is_uc(frame) && icrc_difference(link, frame) == kSpoiledBit;
}

std::optional<Rewrite> rewritten_field(mad::Link link, const mad::Frame& frame) {
  if (link != mad::Link::kRoceV2) return std::nullopt;
  const std::uint32_t difference = icrc_difference(link, frame);
  Rewrite port{.offset = frame.bth_offset - mad::UdpHeader::kSize};
  if (auto found = solve(port, frame.covered, difference)) return found;
  if (frame.covered[0] >> 4U == 4) {
    if (auto found = solve({.is_port = false, .offset = 4}, frame.covered, difference))
      return found;
  }
  port.is_spoiled = true;
  return is_uc(frame) ? solve(port, frame.covered, difference ^ kSpoiledBit) : std::nullopt;
}

std::optional<DoubleRewrite> double_rewrite(mad::Link link, const mad::Frame& frame) {
  constexpr std::size_t kId = 4;
  constexpr std::size_t kPort = 20;
  if (link != mad::Link::kRoceV2 || frame.bth_offset != kPort + mad::UdpHeader::kSize)
    return std::nullopt;
  const std::uint32_t change =
      change_behind(icrc_difference(link, frame), frame.covered.size() - kId);
  const std::uint32_t from_zero = change ^ frame.covered[kId] ^ frame.covered[kId + 1] * 256U;
  // Carried on to the port, what is left must be a change to that alone.
  std::uint32_t at_port = from_zero;
  for (std::size_t bit = 0; bit < 8 * (kPort - kId); ++bit) at_port = times_x(at_port);
  return DoubleRewrite{static_cast<std::uint16_t>(change >> 16U),
                       static_cast<std::uint16_t>(change), static_cast<std::uint16_t>(from_zero),
                       at_port <= UINT16_MAX};
}

std::string icrc_mistakes(mad::Link link, const mad::Frame& frame, Bytes ethernet) {
  if (frame.stored_icrc() == 0) return "it was never computed";
  std::vector<std::uint8_t> input(link == mad::Link::kInfiniBand ? 0 : kLead, 0xff);
  auto all = possible_mistakes(link, frame, static_cast<unsigned>(input.size() + frame.bth_offset));
  const unsigned first_of_design = 1U << all.size();
  add_design_mistakes(all, !ethernet.empty());
  input.insert(input.end(), frame.covered.begin(), frame.covered.end());

  std::string best;
  int fewest = static_cast<int>(all.size()) + 1;
  for (Sender sender{all}; sender.made < 1U << all.size(); ++sender.made) {
    // Where the masked fields are zeros anyway, to leave them unmasked is the likelier mistake.
    if (sender.made == first_of_design && !best.empty()) break;
    const int count = std::popcount(sender.made);
    // Every combination would take thirty times as long.
    if (count >= fewest || (sender.made >= first_of_design && count > 3)) continue;
    const auto last = output_mistake(sender.crc(input, frame.packet.bth.pad_count, ethernet),
                                     frame.stored_icrc());
    if (!last) continue;
    fewest = count;
    best = *last;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (sender.makes(i)) best.append(best.empty() ? "" : "; ").append(all[i].words);
    }
  }
  return best;
}

}  // namespace fpgacm::judge
