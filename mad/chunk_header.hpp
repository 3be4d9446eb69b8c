// What starts each chunk of a free-running stream. Sent by itself in a SEND, it is a report.
#pragma once

#include <cstddef>
#include <cstdint>

#include "mad/field.hpp"

namespace fpgacm::mad {

/// It is one beat of a 512-bit bus, so the data behind it stays aligned on a bus of any width.
/// Being first in its slot, it is also the first thing that a later chunk overwrites.
struct ChunkHeader {
  static constexpr const char* kName = "CHUNK_HEADER";
  static constexpr std::size_t kSize = 64;

  std::uint32_t number = 0;   ///< As in the immediate data.
  bool has_ended = false;     ///< Of a report: `offset` is the stream's length.
  std::uint64_t offset = 0;   ///< Of the chunk's first byte in the stream.
  bool saw_stop = false;      ///< Of a report: it was made after the receiver said that it stops.
  bool has_dropped = false;   ///< Of a report: the source has, even if the stream has not shown it.
  std::uint64_t dropped = 0;  ///< With that: how many bytes or frames in all, or 0 if not counted.

  static constexpr void layout(auto& t) {
    t.field("number", &ChunkHeader::number, at(0), 32);
    t.field("has_ended", &ChunkHeader::has_ended, at(4), 1);
    t.field("saw_stop", &ChunkHeader::saw_stop, at(4, 1), 1);
    t.field("has_dropped", &ChunkHeader::has_dropped, at(4, 2), 1);
    t.reserved(at(4, 3), 29);
    t.field("offset", &ChunkHeader::offset, at(8), 64);
    t.field("dropped", &ChunkHeader::dropped, at(16), 64);
    t.reserved(at(24), 40 * 8);
  }
};

}  // namespace fpgacm::mad
