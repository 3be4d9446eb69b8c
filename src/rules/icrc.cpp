#include "rules/icrc.hpp"

#include <libdeflate.h>

#include <bit>
#include <optional>
#include <string_view>
#include <vector>

#include "rules/byte_order.hpp"

namespace fpgacm::rules {
namespace {

using mad::at;
constexpr unsigned kLead = mad::Lrh::kSize;

// A departure from the rules in what goes into the CRC.
struct Mistake {
  enum class Kind : std::uint8_t { kUnmasked, kOnes, kZeros, kNoLead, kNoPad };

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

void fill_bits(MutableBytes bytes, const Mistake& field, bool ones) {
  for (unsigned bit = field.offset; bit < field.offset + field.width; ++bit) {
    mad::write_bits(bytes.data(), bit, 1, ones ? 1 : 0);
  }
}

// `made` has a bit for each of `all`.
std::uint32_t crc_with(std::vector<std::uint8_t> input, unsigned pad,
                       const std::vector<Mistake>& all, unsigned made) {
  Bytes covered = input;
  for (const Mistake& mistake : all) {
    const bool is_made = (made & 1U) != 0;
    made >>= 1U;
    if (mistake.kind == (is_made ? Kind::kOnes : Kind::kUnmasked)) fill_bits(input, mistake, true);
    if (!is_made) continue;
    if (mistake.kind == Kind::kZeros) fill_bits(input, mistake, false);
    if (mistake.kind == Kind::kNoLead) covered = covered.subspan(kLead);
    if (mistake.kind == Kind::kNoPad) covered = covered.first(covered.size() - pad);
  }
  return libdeflate_crc32(0, covered.data(), covered.size());
}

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

std::string icrc_mistakes(mad::Link link, const mad::Frame& frame) {
  if (frame.stored_icrc() == 0) return "it was never computed";
  std::vector<std::uint8_t> input(link == mad::Link::kInfiniBand ? 0 : kLead, 0xff);
  const auto all =
      possible_mistakes(link, frame, static_cast<unsigned>(input.size() + frame.bth_offset));
  input.insert(input.end(), frame.covered.begin(), frame.covered.end());

  std::string best;
  int fewest = static_cast<int>(all.size()) + 1;
  for (unsigned made = 0; made < 1U << all.size(); ++made) {
    if (std::popcount(made) >= fewest) continue;
    const std::uint32_t crc = crc_with(input, frame.packet.bth.pad_count, all, made);
    const auto last = output_mistake(crc, frame.stored_icrc());
    if (!last) continue;
    fewest = std::popcount(made);
    best = *last;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if ((made >> i & 1U) != 0) best.append(best.empty() ? "" : "; ").append(all[i].words);
    }
  }
  return best;
}

}  // namespace fpgacm::rules
