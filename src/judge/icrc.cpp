#include "judge/icrc.hpp"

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

}  // namespace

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
