// A stream of frames is a row of fragments, each a header and a part of one frame.
#pragma once

#include <cstddef>
#include <cstdint>

#include "mad/field.hpp"

namespace fpgacm::mad {

inline constexpr std::uint16_t kFragmentMagic = 0x4646;  // "FF"
inline constexpr unsigned kLeastAlignShift = 3;
inline constexpr unsigned kMostAlignShift = 7;

/// No fragment crosses a chunk's end, so a receiver can start at any chunk. It gives the fragment's
/// length and not the frame's, which a source that ends a frame with TLAST does not know ahead.
struct FragmentHeader {
  static constexpr const char* kName = "FRAGMENT_HEADER";
  static constexpr std::size_t kSize = 32;

  std::uint16_t magic = kFragmentMagic;
  std::uint16_t channel = 0;
  bool is_last = false;
  /// The header and the data are each padded to 2^n bytes, so that a bus need shift neither.
  std::uint8_t align_shift = kLeastAlignShift;
  std::uint64_t tag = 0;
  std::uint32_t number = 0;   ///< Of the frame, among all that the source made. It wraps.
  std::uint32_t dropped = 0;  ///< How many of those before it the source dropped. It wraps.
  std::uint32_t offset = 0;   ///< Of the data, in its frame.
  std::uint32_t length = 0;   ///< Of the data. With none, it only gives the two counts.
  bool ends_short = false;    ///< Only in a file: the stream went on from here, and that is lost.

  static constexpr void layout(auto& t) {
    t.field("magic", &FragmentHeader::magic, at(0), 16, Format::kHex);
    t.field("channel", &FragmentHeader::channel, at(2), 16);
    t.field("is_last", &FragmentHeader::is_last, at(4), 1);
    t.field("ends_short", &FragmentHeader::ends_short, at(4, 1), 1);
    t.reserved(at(4, 2), 6);
    t.field("align_shift", &FragmentHeader::align_shift, at(5), 8);
    t.reserved(at(6), 16);
    t.field("tag", &FragmentHeader::tag, at(8), 64, Format::kHex);
    t.field("number", &FragmentHeader::number, at(16), 32);
    t.field("dropped", &FragmentHeader::dropped, at(20), 32);
    t.field("offset", &FragmentHeader::offset, at(24), 32);
    t.field("length", &FragmentHeader::length, at(28), 32);
  }
};

template <class Size>
constexpr Size padded(Size size, unsigned align_shift) {
  const Size mask = (1U << align_shift) - 1;
  return (size + mask) & ~mask;
}

}  // namespace fpgacm::mad
