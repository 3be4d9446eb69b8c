// What starts each chunk of a free-running stream.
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

  std::uint32_t number = 0;  ///< As in the immediate data.
  std::uint64_t offset = 0;  ///< Of the chunk's first byte in the stream.

  static constexpr void layout(auto& t) {
    t.field("number", &ChunkHeader::number, at(0), 32);
    t.reserved(at(4), 32);
    t.field("offset", &ChunkHeader::offset, at(8), 64);
    t.reserved(at(16), 48 * 8);
  }
};

}  // namespace fpgacm::mad
